#pragma once

#include <cstdint>
#include <memory>

#include "attribution/observation.h"

namespace hotline {

// The thread and stack to which memory is charged. Both are null if they are not known.
struct Holder {
  std::shared_ptr<const ObservedThread> thread;
  Stack stack;

  explicit operator bool() const { return stack != nullptr; }
  // The same for stacks at the same lines of the user's, or without any for equal stacks.
  uint64_t key() const;
  bool is_like(const Holder& other) const { return stack && other.stack && key() == other.key(); }
};

// A sampled moment at which a thread was taking memory.
struct TouchSample {
  Timestamp time;
  Touch touch;
  Holder holder;

  // The thread was seen in a system call, not at a fault.
  bool is_sighting() const { return touch.kind == Touch::Kind::SystemCall; }
};

uint64_t huge_page_bytes();
bool starts_huge_page(const Touch& touch);
// Since the sample before, if the faults were of neighbouring pages: small ones between spaced
// samples, and huge ones otherwise.
uint64_t bytes_swept_before(const Touch& touch);
uint64_t most_bytes_filled_in(Duration time);

}  // namespace hotline
