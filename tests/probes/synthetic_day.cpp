// Builds and writes the profile of a made-up day, and prints the resolution of its timeline.
//
// 128 threads each give one observation a second, of 10,000 stacks that are 20 to 40 frames deep.
// With "own", each stack belongs to one thread. With "any", every thread shows every stack. The
// weight is a number of cycles that is random down to its last digit. "any+cpu" adds a column of
// CPU time that is just as random.

#include <cmath>
#include <random>

#include <fmt/core.h>

#include "base/atomic_file.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "profile/profile.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

constexpr size_t thread_count = 128;
constexpr size_t distinct_stacks = 10'000;
constexpr Duration period = Duration(1s) / 99;

std::vector<StackId> make_stacks(Profile& profile, std::mt19937& random) {
  constexpr uint32_t functions = 4000;
  std::vector<FrameId> frames;
  frames.reserve(functions);
  for (uint32_t i = 0; i < functions; ++i) {
    frames.push_back(profile.intern(Frame{.name = fmt::format("function_{}", i),
                                          .file = fmt::format("package/module_{}.py", i / 20),
                                          .line = 10 + i % 20 * 15,
                                          .kind = FrameKind::Interpreted}));
  }
  const FrameId process = profile.intern(Frame{.name = "python", .kind = FrameKind::Root});
  std::vector<StackId> stacks(distinct_stacks, profile.extend(StackId::Empty, process));
  for (StackId& stack : stacks) {
    for (size_t depth = 20 + random() % 21; depth > 1; --depth) {
      stack = profile.extend(stack, frames[random() % frames.size()]);
    }
  }
  return stacks;
}

Profile make_day(std::string_view mode) {
  const bool shares_stacks = mode.starts_with("any");
  const bool has_cpu_time = mode.ends_with("+cpu");
  Profile profile;
  profile.metadata = {.event = "cycles", .unit = "count", .frequency = 99, .duration = 24h};
  profile.metadata.start = std::chrono::system_clock::now();
  profile.set_timeline(Timeline(period));
  if (has_cpu_time) profile.add_column({"cpu", "nanoseconds"});

  std::mt19937 random(1);
  const std::vector<StackId> stacks = make_stacks(profile, random);
  std::vector<LabelsId> threads;
  threads.reserve(thread_count);
  for (uint32_t i = 0; i < thread_count; ++i) {
    threads.push_back(profile.intern(Labels{"solver", 70'000 + i, 70'000, "node7", "1234", "0"}));
  }

  std::uniform_real_distribution<> busy_share(0.9, 1);
  std::uniform_real_distribution<> gigahertz(2.5, 3);
  for (Duration time{}; time < 24h; time += 1s) {
    for (size_t thread = 0; thread < thread_count; ++thread) {
      size_t stack = random() % distinct_stacks;
      if (!shares_stacks) stack = (stack - stack % thread_count + thread) % distinct_stacks;
      const double busy = busy_share(random);
      Values values{{std::round(busy * 99), std::round(busy * gigahertz(random) * 1e9)}};
      if (has_cpu_time) values.extra[0] = std::round(busy * 1e9);
      profile.add(stacks[stack], threads[thread], values, time);
    }
  }
  return profile;
}

}  // namespace
}  // namespace hotline

int main(int argc, char** argv) {
  using namespace hotline;
  if (argc != 3) {
    fmt::print(stderr, "usage: synthetic_day own|any|any+cpu FILE.pb.gz\n");
    return 2;
  }
  const Profile day = make_day(argv[1]);
  if (const auto written = write_output(argv[2], to_pprof(day)); !written) {
    fmt::print(stderr, "{}\n", written.error().cause);
    return 1;
  }
  fmt::print("{} pairs of stack and thread, {} cells, intervals of {:.0f} s\n",
             day.entries().size(), day.timeline().cells().size(),
             seconds_in(day.timeline().interval()));
}
