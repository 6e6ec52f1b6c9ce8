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
  // The most at any one time.
  double allowed() const;

 private:
  size_t slice_count_ = 1;
  std::vector<Allocation> allocations_;
};

// Whether the time is spent on the program's own work, and not on waiting for others.
inline bool is_work(const Spent& spent) {
  using enum Activity;
  return spent.activity != Mpi && spent.activity != Spin && spent.activity != Gil &&
         spent.activity != Sleep;
}

// For each stack, the user's outermost frame on the thread that ran it, if that thread works for
// another, as a pool's do. Stacks of main threads that run by themselves have none.
class Tasks {
 public:
  explicit Tasks(const Evidence& evidence);

  std::optional<FrameId> operator()(const Spent& spent) const;

 private:
  struct Start {
    StackId frame = StackId::Empty;
    bool follows_marker = false;
  };

  const Profile& profile_;
  std::vector<Start> starts_;  // By StackId.
};

}  // namespace hotline
