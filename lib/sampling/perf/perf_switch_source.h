#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>

#include "base/hash_map.h"
#include "sampling/sleep/switch_source.h"

namespace hotline {

// The kernel writes a record whenever a thread leaves a CPU or gets one. While those would come too
// fast, they are turned off and the threads' states are polled instead: a thread that is found
// asleep counts as asleep until the next poll.
class PerfSwitchSource final : public SwitchSource {
 public:
  PerfSwitchSource(SleepTracker& tracker, size_t cpu_count,
                   std::function<void(bool wanted)> record_switches);

  void resync(ThreadId id) override;
  void forget(pid_t tid) override;
  void receive(const Switch& change) override;
  void poll() override;

 private:
  struct ThreadState {
    uint64_t switches = 0;
    bool is_asleep = false;

    bool operator==(const ThreadState&) const = default;
  };

  static ThreadState read_state(pid_t tid);
  void choose_method(Timestamp now);
  void poll_state(pid_t tid);

  const size_t cpu_count_;
  const std::function<void(bool wanted)> record_switches_;
  bool is_recording_ = true;

  // The records that were written, or would have been, since choose_method() last ran.
  Timestamp chosen_ = Clock::now();
  uint64_t records_ = 0;
  HashSet<pid_t> writers_;

  HashMap<pid_t, ThreadState> states_at_resync_;
  HashMap<pid_t, ThreadState> last_states_;
  Timestamp next_poll_;
};

}  // namespace hotline
