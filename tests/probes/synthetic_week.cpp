// synthetic_week THREADS STACKS: prints the bytes on disk of one folder's files on a made-up node:
// a window in both formats, and then a merged hour and a merged day.
// synthetic_week ranks|week: fills the folder of that name with 1,000 ranks of ten minutes, or with
// a week of one thread's windows, in which each hour is another job.
//
// Each thread is a rank that runs all the time, at the daemon's default rate. The stacks form a
// call tree and are 20 to 40 frames deep. The nth most common has 1/n of the samples of the first.

#include <fstream>
#include <random>

#include <fmt/core.h>

#include "base/text.h"
#include "daemon/storage/user_windows.h"
#include "daemon/worker/merged_windows.h"
#include "profile/formats/folded/folded_writer.h"
#include "profile/formats/pprof/pprof_writer.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

constexpr uint32_t rate = 19;
constexpr Duration sample_period = Duration(1s) / rate;

class MadeUpJob {
 public:
  MadeUpJob(uint32_t threads, size_t stacks) : threads_(threads) {
    std::vector<double> weights;
    for (size_t n = 0; n < stacks; ++n) {
      // It shares its callers with an earlier stack, and ends in up to 10 frames of its own.
      std::vector<uint32_t> stack = n > 0 ? stacks_[random_() % n] : std::vector<uint32_t>();
      const size_t depth = 20 + random_() % 21;
      stack.resize(std::min(stack.size(), depth - 1 - random_() % 10));
      while (stack.size() < depth) stack.push_back(static_cast<uint32_t>(random_() % stacks));
      stacks_.push_back(std::move(stack));
      weights.push_back(1 / static_cast<double>(n + 1));
    }
    choose_stack_ = {weights.begin(), weights.end()};
  }

  Profile run(Duration start, Duration length, Duration interval, uint32_t first_rank = 0,
              const std::string& job = "4711") {
    Profile profile;
    profile.metadata = {.event = "cycles", .unit = "count", .frequency = rate, .duration = length};
    profile.metadata.start += 500'000h + start;
    profile.set_timeline(Timeline(interval));
    std::vector<StackId> ids(stacks_.size(), StackId::Empty);
    for (uint32_t rank = first_rank; rank < first_rank + threads_; ++rank) {
      const LabelsId labels = profile.intern(Labels{"python", 70'000 + rank, 70'000 + rank, "node7",
                                                    job, std::to_string(rank), "python fit.py"});
      ProcessUsage usage{.cpus = {static_cast<int>(rank)}};
      usage.memory.add(profile.metadata.start, 1 << 30);
      usage.memory.add(profile.metadata.start + length, 0);
      profile.add_usage(process_of(profile.labels(labels)), usage);
      for (Duration time{}; time < length; time += sample_period) {
        const size_t chosen = choose_stack_(random_);
        if (ids[chosen] == StackId::Empty) ids[chosen] = enter(stacks_[chosen], profile);
        profile.add(ids[chosen], labels, {{1, 150'000'000}}, time);
      }
    }
    return profile;
  }

 private:
  static StackId enter(const std::vector<uint32_t>& frames, Profile& profile) {
    StackId stack = StackId::Empty;
    for (const uint32_t number : frames) {
      // Random digits keep the text from compressing better than real names do.
      const Frame frame{.name = fmt::format("function_{:x}", number / 4 * 0x9E3779B1),
                        .file = fmt::format("site-packages/package/module_{}.py", number / 50),
                        .line = 10 + number % 50 * 15,
                        .kind = FrameKind::Interpreted};
      stack = profile.extend(stack, profile.intern(frame));
    }
    return stack;
  }

  uint32_t threads_;
  std::mt19937 random_{1};
  std::vector<std::vector<uint32_t>> stacks_;
  std::discrete_distribution<size_t> choose_stack_;
};

uint64_t merged_bytes(MadeUpJob& job, Duration span, Duration part, Duration interval) {
  MergedWindows merged(span);
  for (Duration start{}; start < span; start += part) {
    if (!merged.add(job.run(start, part, interval))) throw std::logic_error("cannot merge");
  }
  return bytes_on_disk(to_pprof(merged.profile()).size());
}

void fill_folder(const std::string& folder) {
  MadeUpJob job(1, 500);
  for (uint32_t i = 0; i < (folder == "ranks" ? 1000 : 7 * 24 * 60); ++i) {
    const Profile part = folder == "ranks"
                             ? job.run({}, 10min, sample_period, i)
                             : job.run(i * 1min, 1min, sample_period, 0, std::to_string(i / 60));
    std::ofstream(fmt::format("{}/{:05}.pb.gz", folder, i)) << to_pprof(part);
  }
}

}  // namespace
}  // namespace hotline

int main(int argc, char** argv) try {
  using namespace hotline;
  if (argc == 2) {
    fill_folder(argv[1]);
    return 0;
  }
  if (argc != 3) throw std::invalid_argument("usage: synthetic_week THREADS STACKS | ranks | week");
  MadeUpJob job(parse_integer<uint32_t>(argv[1]).value(), parse_integer<size_t>(argv[2]).value());
  const Profile window = job.run({}, 1min, sample_period);
  fmt::print("{} {} ", bytes_on_disk(to_folded(window).value().size()),
             bytes_on_disk(to_pprof(window).size()));
  fmt::print("{} ", merged_bytes(job, 1h, 1min, sample_period));
  fmt::print("{}\n", merged_bytes(job, 24h, 1h, 1h));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
