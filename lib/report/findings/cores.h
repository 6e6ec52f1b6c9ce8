#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "report/findings/evidence.h"

namespace hotline {

// What one job had of one host, and what it did with that in each slice of the run.
struct Allocation {
  // Some of the time of one of Evidence::spent().
  struct Part {
    const Spent* spent;
    double seconds;
  };
  struct Slice {
    double length = 0;  // In seconds, of the time in which any of the processes lived.
    double cpu_seconds = 0;
    std::vector<Part> parts;  // Sleep is left out.
  };

  std::string job;
  double cores = 0;  // 0 if not known.
  std::vector<const std::pair<const Labels, ProcessUsage>*> processes;
  std::vector<Slice> slices;

  // The threads that spend time on what fits both in a slice and in the next, and how much in the
  // first. Threads that run one after the other are thus not taken to run at once.
  Tally<LabelsId> steady_threads(size_t slice, const Evidence::Test& is_wanted) const;
};

// How a run used its cores over time. A profile without times has one slice.
class Cores {
 public:
  explicit Cores(const Evidence& evidence);

  std::span<const Allocation> allocations() const { return allocations_; }
  size_t slice_count() const { return slice_count_; }
  // In the slices. Thinning a timeline is like sampling more slowly.
  double seconds_per_sample() const { return seconds_per_sample_; }
  // The most at any one time.
  double allowed() const;

 private:
  size_t slice_count_ = 1;
  double seconds_per_sample_;
  std::vector<Allocation> allocations_;
};

// Whether the time is spent on the program's own work, and not on waiting for others.
inline bool is_work(const Spent& spent) {
  using enum Activity;
  return spent.activity != Mpi && spent.activity != Spin && spent.activity != Gil &&
         spent.activity != Sleep;
}

// The user's frames at which threads begin that work for another, as a pool's do. The thread that
// starts a parallel region takes part in it, and then passes through such a frame too.
class Tasks {
 public:
  explicit Tasks(const Evidence& evidence);

  // Nothing for what is no work on a task.
  std::optional<FrameId> operator()(const Spent& spent) const;

 private:
  std::vector<std::optional<FrameId>> tasks_;  // By StackId.
};

}  // namespace hotline
