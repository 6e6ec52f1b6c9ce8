#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>

#include "base/hash_map.h"
#include "sampling/sleep/switch_watch.h"

namespace hotline {

// The kernel writes a record whenever a thread leaves a CPU or gets one. While those would come too
// fast, they are turned off and the threads' states are sampled instead: a thread that is found
// asleep counts as asleep until the next look.
class PerfSwitchWatch final : public SwitchWatch {
 public:
  PerfSwitchWatch(SleepTracker& tracker, size_t cpu_count,
                  std::function<void(bool wanted)> record_switches);

  void adopt(ThreadId id) override;
  void forget(pid_t tid) override;
  void receive(const Switch& change) override;
  void poll() override;

 private:
  struct Look {
    uint64_t switches = 0;
    bool is_asleep = false;

    bool operator==(const Look&) const = default;
  };

  static Look current_look(pid_t tid);
  void choose_method(Timestamp now);
  void look_at(pid_t tid);

  const size_t cpu_count_;
  const std::function<void(bool wanted)> record_switches_;
  bool is_recording_ = true;

  // What has been written, or would have been, since the method was last chosen.
  Timestamp chosen_ = Clock::now();
  uint64_t records_ = 0;
  HashSet<pid_t> writers_;

  HashMap<pid_t, Look> looks_at_adoption_;
  HashMap<pid_t, Look> last_looks_;
  Timestamp next_look_;
};

}  // namespace hotline
