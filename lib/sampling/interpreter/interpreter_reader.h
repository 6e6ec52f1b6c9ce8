#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "access/scatter_reader.h"
#include "base/bounded_cache.h"
#include "base/hash_map.h"
#include "sampling/event.h"
#include "sampling/interpreter/interpreter_memory.h"
#include "sampling/interpreter/interpreter_threads.h"
#include "sampling/interpreter/steady_path.h"
#include "sampling/interpreter_watch.h"

namespace hotline {

// Reads the frames of one process's threads from outside, while they run.
class InterpreterReader {
 public:
  // `period` is the time between a busy thread's samples.
  InterpreterReader(pid_t pid, const InterpreterWatch& watch, Duration period = {});

  // Fills in the interpreter stack of a sample of the thread `tid`. If `saves_reads`, a read from
  // before the sample may serve, though that cannot show whether the callers have changed since.
  void read(pid_t tid, Timestamp sampled, Sample& sample, bool saves_reads = false);
  // How long one read serves the thread. That is one period while its callers keep changing.
  Duration read_interval(pid_t tid, Timestamp now) {
    return read_interval(history_of(tid).path, now);
  }
  bool can_share_reads(pid_t tid) { return history_of(tid).path.can_share_reads(); }

  const InterpreterWatch& watch() const { return watch_; }

 private:
  using Blocks = std::span<const AddressRange>;

  // What a walk will most likely find again.
  struct Expected {
    Blocks blocks;
    InterpreterFrame root;
  };

  // A read that can serve other samples of its thread too.
  struct SharedRead {
    Timestamp time;
    InterpreterStack stack;
    uint64_t later_samples = 0;  // How many it has served that were taken after it.
  };

  // What earlier reads have shown of one thread.
  struct ThreadHistory {
    // The memory that the last read needed, which the next will most likely need again.
    std::vector<AddressRange> blocks;
    InterpreterFrame root{};  // The outermost frame that it found.
    SteadyPath path;
    int misses = 0;  // How often it was asleep and not in the list.
    std::optional<SharedRead> last_read;
  };

  ThreadHistory& history_of(pid_t tid);
  Duration read_interval(const SteadyPath& path, Timestamp now) const;
  bool reuse_last_read(Sample& sample, Timestamp sampled, bool saves_reads,
                       ThreadHistory& history) const;
  void read_frames(Sample& sample, Timestamp sampled, pid_t tid, ThreadHistory& history);
  const InterpreterThread* find_and_read(Address sp, bool is_main, bool is_urgent,
                                         const Expected& expected, InterpreterStack& stack);
  const InterpreterThread* read_known_thread(Address sp, bool is_main, const Expected& expected,
                                             InterpreterStack& stack);
  bool read_thread(const InterpreterThread& thread, const Expected& expected,
                   InterpreterStack& stack);
  bool walk(Address state, InterpreterStack& stack);
  void copy_native_stack(Address sp, Address top, InterpreterStack& stack);
  void read_again(const InterpreterThread& thread, Blocks expected, InterpreterStack& stack);
  void list_threads(Timestamp now);

  pid_t pid_;
  InterpreterWatch watch_;
  Duration period_;
  ScatterReader scatter_;
  InterpreterMemory memory_;
  std::vector<InterpreterThread> threads_;
  Timestamp listed_;
  // When the last walk began, and what it found.
  Timestamp walked_;
  std::vector<InterpreterFrame> walked_frames_;
  std::vector<Address> walked_addresses_;
  BoundedCache<pid_t, ThreadHistory> histories_{max_interpreter_threads};
};

// The readers of all watched processes.
class InterpreterReaders {
 public:
  // What the threads that were sampled lately ask of the drain thread.
  struct Demand {
    size_t threads = 0;
    Duration longest_batch_time = std::chrono::hours(1);
  };

  explicit InterpreterReaders(Duration period) : period_(period) {}

  void watch(pid_t pid, const InterpreterWatch& watch);
  void forget(pid_t pid) { readers_.erase(pid); }
  bool empty() const { return readers_.empty(); }

  // If `event` is a sample of a watched process, fills in its interpreter stack. Each microsecond
  // since the sample makes that less useful.
  void add_frames(Event& event);
  // Passes the interpreter stack of such a sample, however it was read, to
  // InterpreterWatch::capture.
  void capture(const Event& event) const;
  // The same for InterpreterWatch::capture_sleep.
  void capture_sleep(Event& event) const;

  Demand demand(Timestamp now) const;
  // Whether the thread of such a sample has no frames, or has kept its callers for a while.
  bool is_steady(const Event& event);

 private:
  struct BusyThread {
    Timestamp sampled;
    Duration read_interval{};
  };

  // Null unless `event` is a sample with frames, of a watched process.
  const InterpreterWatch* watch_for(const Event& event) const;

  Duration period_;
  HashMap<pid_t, InterpreterReader> readers_;
  HashMap<pid_t, BusyThread> busy_threads_;
  Timestamp next_cleanup_;
};

}  // namespace hotline
