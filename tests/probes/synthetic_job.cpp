// Writes the profile of a made-up MPI job, which is the same each time.
//
// Each rank imports for a tenth of the run, compiles for a fifth, and then solves. The higher its
// rank, the longer it waits in MPI. "cycles" gives the samples uneven weights. "wall" adds a helper
// thread to each rank, which sleeps but for the last fifth of the run, and on rank 0 all the time.
// "wide" spreads the library's time over 10,000 stacks that are 20 to 40 frames deep.

#include <cmath>
#include <random>

#include <fmt/core.h>

#include "base/atomic_file.h"
#include "base/text.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "profile/profile.h"

namespace hotline {
namespace {

const SourceText job_source = {
    {1, "import numpy as np"},
    {2, "def solve(grid):"},
    {3, "    grid = smooth(grid)  # </script><img src=x onerror=window.broken=1> & \"so\""},
    {4, "    return np.dot(grid, grid)"},
    {5, "warm_up()"},
    {6, "grid = solve(grid)"},
    {7, "comm.Barrier()"},
};

class MadeUpJob {
 public:
  MadeUpJob(uint32_t ranks, Duration length, std::string_view mode)
      : ranks_(ranks), counts_cycles_(mode == "cycles") {
    profile_.metadata = {.event = counts_cycles_ ? "cycles" : "cpu-clock",
                         .unit = counts_cycles_ ? "count" : "nanoseconds",
                         .frequency = 100,
                         .wall = mode == "wall",
                         .start = WallClock::time_point(std::chrono::years(56)),
                         .duration = length,
                         .command = "mpirun python job.py <b>"};
    profile_.set_timeline(Timeline(period));
    profile_.sources["job.py"] = job_source;
    if (counts_cycles_ || profile_.metadata.wall) profile_.add_column(cpu_time_column());
    const StackId dot = call(call(main_at(6), mine("solve", 4)), library("dot", "numpy/linalg.py"));
    for (int count = mode == "wide" ? 10'000 : 0; count > 0; --count) {
      StackId stack = dot;
      for (size_t depth = 16 + random_() % 21; depth > 0; --depth) {
        const size_t function = random_() % 4000;
        stack = call(stack, library(fmt::format("f{}", function), "numpy/core.py"));
      }
      solving_.push_back(stack);
    }
    if (solving_.empty()) solving_ = {dot, call(dot, {.name = "dgemm", .module = "libblas.so"})};
  }

  Profile run() && {
    // A long run has one observation for many samples, or it would take long to make.
    const int64_t samples = std::max<int64_t>(profile_.metadata.duration / period / 10'000, 1);
    for (uint32_t rank = 0; rank < ranks_; ++rank) run_rank(rank, samples);
    return std::move(profile_);
  }

 private:
  static constexpr Duration period = std::chrono::milliseconds(10);

  static Frame mine(std::string name, uint32_t line) {
    return {.name = std::move(name),
            .file = "job.py",
            .line = line,
            .kind = FrameKind::Interpreted,
            .mine = true};
  }
  static Frame library(std::string name, const std::string& file) {
    return {.name = std::move(name),
            .file = "site-packages/" + file,
            .line = 9,
            .kind = FrameKind::Interpreted};
  }
  StackId call(StackId caller, const Frame& frame) {
    return profile_.extend(caller, profile_.intern(frame));
  }
  StackId root() { return call(StackId::Empty, {.name = "python", .kind = FrameKind::Root}); }
  StackId main_at(uint32_t line) { return call(root(), mine("<module>", line)); }
  StackId tower(StackId stack, const Frame& entry, std::string_view name) {
    stack = call(stack, entry);
    for (int depth = 0; depth < 60; ++depth) {
      stack = call(stack, library(fmt::format("{}{}", name, depth), "deep.py"));
    }
    return stack;
  }

  StackId stack_at(double progress, uint32_t rank) {
    if (progress < 0.1) return importing_;
    if (progress < 0.3) return compiling_;
    const size_t chance = random_() % 100;
    if (chance < 60 * rank / ranks_) return waiting_;
    // The two lines of solve() change places as the heaviest.
    if (static_cast<double>(random_() % 100) > 110 * progress) return smoothing_;
    return solving_[random_() % solving_.size()];
  }

  void run_rank(uint32_t rank, int64_t samples) {
    const Metadata& metadata = profile_.metadata;
    Labels labels{"python", 1000 + 2 * rank, 1000 + 2 * rank, "node1", "7", std::to_string(rank)};
    const LabelsId main_thread = profile_.intern(labels);
    ++labels.tid;
    const LabelsId helper = profile_.intern(labels);
    const StackId pool = call(root(), {.name = "pool_loop", .module = "libpool.so"});
    const StackId asleep = call(pool, marker_frame(markers::off_cpu));
    const StackId unread =
        call(call(root(), marker_frame(markers::truncated)), marker_frame(markers::off_cpu));

    ProcessUsage usage{.cpus = {static_cast<int>(rank)}};
    const auto nanoseconds = static_cast<double>((samples * period).count());
    for (Duration time = period / 2; time < metadata.duration; time += samples * period) {
      const double progress = seconds_in(time) / seconds_in(metadata.duration);
      Values values{{static_cast<double>(samples), nanoseconds}, {nanoseconds}};
      if (counts_cycles_) values.cost.weight = std::round(nanoseconds * (1 + 2 * progress));
      profile_.add(stack_at(progress, rank), main_thread, values, time);
      usage.memory.add(metadata.start + time, std::llround(1e8 + 4e8 * std::min(progress, 0.5)));
      if (!metadata.wall) continue;
      const bool works = rank > 0 && progress > 0.8;
      if (!works) values.extra[0] = 0;
      const StackId idle = progress < 0.03 ? unread : asleep;
      profile_.add(works ? pool : idle, helper, values, time);
    }
    usage.memory.add(metadata.start + metadata.duration, 0);
    profile_.add_usage(process_of(labels), usage);
  }

  uint32_t ranks_;
  bool counts_cycles_;
  Profile profile_;
  std::mt19937 random_{1};
  StackId importing_ = tower(main_at(1), library("_find_and_load", "importlib.py"), "load");
  StackId compiling_ = tower(main_at(5), library("compile_extra", "numba/compiler.py"), "lower");
  StackId waiting_ = call(main_at(7), {.name = "MPI_Barrier", .module = "libmpi.so"});
  StackId smoothing_ = call(main_at(6), mine("solve", 3));
  std::vector<StackId> solving_;
};

}  // namespace
}  // namespace hotline

int main(int argc, char** argv) {
  using namespace hotline;
  if (argc != 5) {
    fmt::print(stderr, "usage: synthetic_job RANKS SECONDS plain|cycles|wall|wide FILE.pb.gz\n");
    return 2;
  }
  const auto number = [](const char* text) { return parse_integer<uint32_t>(text).value_or(1); };
  const Profile job =
      MadeUpJob(number(argv[1]), std::chrono::seconds(number(argv[2])), argv[3]).run();
  if (const auto written = write_output(argv[4], to_pprof(job)); !written) {
    fmt::print(stderr, "{}\n", written.error().cause);
    return 1;
  }
}
