#pragma once

#include <cstdint>

#include "access/access.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// One perf event. What is done to it is done to all its inherited copies too.
class Counter {
 public:
  struct Reading {
    uint64_t count = 0;
    uint64_t lost_records = 0;  // Always 0 before Linux 6.0.
  };

  static Result<Counter> open(Access& access, const CounterRequest& request);

  int fd() const { return fd_.get(); }
  // Its records carry this.
  uint64_t id() const { return id_; }

  // Sends its records to the ring that was mapped from `owner`.
  Result<void> write_to(int owner) const;
  // Has a BPF program take its samples instead.
  Result<void> run_at_overflow(int program) const;
  void enable() const;
  void disable() const;
  Reading read() const;

 private:
  Counter(UniqueFd fd, uint64_t id) : fd_(std::move(fd)), id_(id) {}

  UniqueFd fd_;
  uint64_t id_;
};

}  // namespace hotline
