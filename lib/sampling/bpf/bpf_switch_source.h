#pragma once

#include <cstdint>

#include "sampling/bpf/bpf_channel.h"
#include "sampling/sleep/switch_source.h"

namespace hotline {

// The BPF program times every sleep, and writes a record only at the end of one that is long or has
// a stack. The sleeps in progress are in its map.
class BpfSwitchSource final : public SwitchSource {
 public:
  BpfSwitchSource(SleepTracker& tracker, const BpfChannel& bpf)
      : SwitchSource(tracker), bpf_(bpf) {}

  void resync(ThreadId id) override;
  void forget(pid_t tid) override;
  void poll() override;

 private:
  const BpfChannel& bpf_;
  uint64_t dropped_ = 0;  // At the last poll.
};

}  // namespace hotline
