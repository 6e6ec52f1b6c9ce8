#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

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
  // The same, but if the thread has not run since a recent call, it repeats that call's sample.
  std::optional<Event> read_or_repeat(ThreadId id, const std::function<void(Event&)>& complete);
  // After a pause, a read takes several times as long, as its code and data have left the CPU's
  // caches. So if a sleep has lately ended during its read, this repeats that read for nothing.
  // Call it before looking who sleeps, so that it favours no sleep over another.
  void warm_up(const std::function<void(Event&)>& complete);
  // How often the thread has got a CPU: until now, and until the last read that gave a sample.
  std::optional<uint64_t> times_run(ThreadId id);
  uint64_t times_run_until_read(ThreadId id) { return files_of(id).times_run; }
  bool sleeps_on(ThreadId id) { return times_run(id) == times_run_until_read(id); }
  // Must see the events in time order, to drop what it keeps of threads and programs that are gone.
  void note(const Event& event);
  void forget(pid_t tid);

  // Why reads are forbidden, if they are.
  const std::optional<Error>& refusal() const { return refusal_; }

 private:
  // A thread's files in /proc. Opening them takes longer than a short sleep lasts.
  struct ThreadFiles {
    UniqueFd syscall;
    UniqueFd schedstat;
    std::optional<Event> last_read;  // By read_or_repeat().
    uint64_t times_run = 0;          // As of the last read.
  };

  struct MissedSleep {
    Timestamp time;
    ThreadId id;
    Registers registers;
  };

  Event copy_stack(ThreadId id, const TargetMemory& memory, const Registers& registers);
  TargetMemory memory_of(pid_t pid);
  ThreadFiles& files_of(ThreadId id);
  Registers registers_of(ThreadId id, const ThreadFiles& files);

  static constexpr size_t open_processes = 64;
  static constexpr size_t open_threads = 32;

  Access& access_;
  BoundedCache<pid_t, TargetMemory> memories_{open_processes};
  BoundedCache<pid_t, ThreadFiles> threads_{open_threads};
  std::vector<std::byte> stack_buffer_;
  std::optional<MissedSleep> last_missed_;
  std::optional<Error> refusal_;
};

}  // namespace hotline
