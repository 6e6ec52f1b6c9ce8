#pragma once

#include <cstddef>
#include <cstdint>

#include "base/clock.h"

namespace hotline {

// A smaller perf ring gets shorter stack copies, so that it still holds this many samples.
inline constexpr size_t min_samples_in_ring = 4;
inline constexpr size_t ring_for_whole_copies = min_samples_in_ring * (size_t{64} << 10);
// Such a ring takes stack copies of 4 KiB. Shorter ones would show hardly any caller.
inline constexpr size_t min_ring_bytes = size_t{16} << 10;

// Holds most stacks of native code and of Python. See RingTraffic::stack_copy_bytes().
inline constexpr size_t short_stack_copy = size_t{16} << 10;

// The part of a machine that a target may run on. Its rings take no more than that part of the
// memory for all rings, so a profiler for each rank costs a node no more than one for all of them.
struct CpuShare {
  size_t allowed = 1;
  size_t online = 1;

  size_t of(size_t bytes) const { return bytes / online * allowed; }
};

// What one CPU or thread writes to its perf ring.
struct RingTraffic {
  uint32_t stack_copies_per_second = 0;  // None where BPF takes the samples.
  bool has_switches = false;
  Duration latency{};  // Between two reads.
  // The target has more threads than CPUs, so the reader may find none free.
  bool is_crowded = false;

  bool copies_stacks() const { return stack_copies_per_second > 0; }
  // How much of the stack each sample copies to a ring of this size.
  uint32_t stack_copy_bytes(size_t ring_bytes) const;
  Duration time_until_full(size_t ring_bytes) const;
  // The size for each of `rings` rings that may lock `lockable` bytes together. It is a power of
  // two, and is below `min_ring_bytes` if the limit allows no more.
  size_t ring_bytes(size_t rings, CpuShare share, size_t lockable) const;

 private:
  size_t bytes_in(Duration span, size_t copy_bytes) const;
};

// The size of the one ring that the BPF program fills from all CPUs.
uint32_t bpf_ring_bytes(uint32_t frequency, CpuShare share, Duration latency);

}  // namespace hotline
