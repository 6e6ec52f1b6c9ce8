#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string_view>

#include "access/access.h"
#include "access/target_memory.h"
#include "base/bounded_cache.h"
#include "sampling/rings/record.h"

namespace hotline {

// The stack pointer and program counter in the text of /proc/TID/syscall. Empty while it runs.
Registers parse_blocked_registers(std::string_view text);

bool is_asleep(pid_t tid);

// Takes the stack of a sleeping thread from outside, without waking or holding it.
class SleepReader {
 public:
  explicit SleepReader(Access& access) : access_(access) {}

  // Returns an off-CPU sample without weight, or nothing if the thread ran at any time during the
  // call. `complete` is called within that time, and may add more of the thread's state.
  std::optional<Event> read(ThreadId id, const std::function<void(Event&)>& complete);
  // For a process that has ended or replaced its program.
  void forget(pid_t pid) { memories_.erase(pid); }
  void forget_all() { memories_.clear(); }

  // Why reads are forbidden, if they are.
  const std::optional<Error>& refusal() const { return refusal_; }

 private:
  TargetMemory memory_of(pid_t pid);
  Registers registers_of(ThreadId id);

  static constexpr size_t open_processes = 64;

  Access& access_;
  BoundedCache<pid_t, TargetMemory> memories_{open_processes};
  std::optional<Error> refusal_;
};

}  // namespace hotline
