#pragma once

#include <array>
#include <cstdint>

#include "access/bpf_settings.h"
#include "base/unique_fd.h"

namespace hotline {

inline constexpr uint32_t max_bpf_ring_bytes = uint32_t{64} << 20;

// Asks for a BPF sampler with a ring and maps of its own. Whoever serves this to a less privileged
// process overwrites `user`, and bounds how many samplers that process gets.
struct BpfRequest {
  int64_t user = any_user;
  uint32_t ring_bytes = 0;       // A power of two.
  uint32_t sleep_period = 0;     // As in BpfSettings; 0 if sleep is not sampled.
  uint64_t wakeup_interval = 0;  // As in BpfSettings.
};

// The parts of a loaded BPF sampler. The kernel unloads it when these descriptors are closed.
struct BpfFiles {
  enum Index : size_t {
    program,       // To be attached to counters.
    kernel_namer,  // To be called with a BpfKernelName.
    ring,
    dropped,       // An array whose one entry counts the records that found the ring full.
    sleepers,      // A BpfSleeper for each thread whose sleep is sampled.
    interpreters,  // The InterpreterLayout of each process that has one.
    switch_link,   // Missing unless sleep is sampled.
    fork_link,     // Also missing unless sleep is sampled.
    count,
  };

  std::array<UniqueFd, count> fds;
};

}  // namespace hotline
