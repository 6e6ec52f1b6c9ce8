#pragma once

#include <chrono>
#include <random>
#include <string>
#include <string_view>

#include "profile/operations/rewrite.h"
#include "tests/unit/support/profiles.h"

namespace hotline {

// A recording at 200 Hz, put together from what each thread did when.
class MadeUpRun {
 public:
  static constexpr Duration period = std::chrono::milliseconds(5);

  explicit MadeUpRun(double seconds, double start = 0) {
    profile.metadata = {.event = "cpu-clock",
                        .unit = "nanoseconds",
                        .frequency = 200,
                        .duration = duration_of_seconds(seconds)};
    profile.metadata.start += std::chrono::hours(500'000) + duration_of_seconds(start);
    profile.set_timeline(Timeline(period));
  }

  // In each period of that time the thread shows one of the folded stacks, drawn by their counts.
  MadeUpRun& add(double from, double to, std::string_view folded,
                 const Labels& thread = {.tid = 1, .pid = 1}) {
    const Profile stacks = profile_of(folded);
    StackCopier copier(stacks, profile);
    std::vector<double> weights;
    for (const Profile::Entry& entry : stacks.entries()) weights.push_back(entry.cost.weight);
    std::discrete_distribution<size_t> choose(weights.begin(), weights.end());
    const LabelsId labels = profile.intern(thread);
    for (Duration time = duration_of_seconds(from); time < duration_of_seconds(to);
         time += period) {
      profile.add(copier.copy(stacks.entries()[choose(random_)].stack), labels,
                  {{1, static_cast<double>(period.count())}}, time);
    }
    ProcessUsage usage{.cpus = cpus};
    usage.memory.add(profile.metadata.start, resident);
    usage.memory.add(profile.metadata.start + profile.metadata.duration, 0);
    profile.processes[process_of(thread)] = usage;
    return *this;
  }

  Profile profile;
  // Of the processes that are added from now on.
  std::vector<int> cpus = {0, 1, 2, 3};
  uint64_t resident = 1 << 20;

 private:
  std::mt19937 random_{1};
};

}  // namespace hotline
