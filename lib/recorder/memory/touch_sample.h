#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "attribution/observation.h"
#include "base/markers.h"
#include "sampling/huge_pages.h"

namespace hotline {

// The thread and stack to which memory is charged. Both are null if they are not known.
struct Holder {
  std::shared_ptr<const ObservedThread> thread;
  Stack stack;

  explicit operator bool() const { return stack != nullptr; }
  // The same for stacks at the same lines of the user's, or without any for equal stacks.
  uint64_t key() const;
  bool is_unplaced() const { return stack->frame->is_marker(markers::unplaced); }
  bool is_like(const Holder& other) const { return stack && other.stack && key() == other.key(); }
};

// A sampled moment at which a thread was taking memory.
struct TouchSample {
  Timestamp time;
  Touch touch;
  Holder holder;

  // The thread was seen in a system call, not at a fault.
  bool is_sighting() const { return touch.kind == Touch::Kind::SystemCall; }
  bool is_boundary_fault() const { return touch.kind == Touch::Kind::BoundaryFault; }
  bool is_run() const { return touch.kind == Touch::Kind::FaultRun; }
  bool has_stack() const { return !is_boundary_fault() && !is_run(); }
  // A sample that we read late lacks its Python callers.
  bool has_callers() const { return !holder.stack->has_unknown_caller; }
  // Boundary faults were paused or dropped until this one.
  bool follows_gap() const { return is_boundary_fault() && touch.dropped_before > 0; }
};

// Drops the samples of one array that lack their callers, unless so few have theirs that those may
// be of another line's array.
template <class T>
void prefer_known_callers(std::vector<T>& samples, const auto& has_callers) {
  if (4 * std::ranges::count_if(samples, has_callers) < std::ssize(samples)) return;
  std::erase_if(samples, std::not_fn(has_callers));
}

bool starts_huge_page(const Touch& touch);
// What a spaced sample stands for, if the faults since the one before were all of small pages.
uint64_t bytes_swept_before(const Touch& spaced);

}  // namespace hotline
