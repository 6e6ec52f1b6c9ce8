#pragma once

#include <sys/types.h>

#include <cstddef>
#include <vector>

#include "base/hash_map.h"
#include "sampling/event.h"
#include "sampling/interpreter/interpreter_memory.h"
#include "sampling/interpreter/interpreter_threads.h"
#include "sampling/interpreter_watch.h"

namespace hotline {

// Reads the frames of one process's threads from outside, while they run.
class InterpreterReader {
 public:
  explicit InterpreterReader(const InterpreterWatch& watch);

  // Fills in the sample's interpreter stack. `is_main` says that the thread's id is the process's.
  void read(Sample& sample, Timestamp sampled, bool is_main);

  const InterpreterWatch& watch() const { return watch_; }

 private:
  const InterpreterThread* find_and_read(Address sp, bool is_main, InterpreterStack& stack);
  const InterpreterThread* read_known_thread(Address sp, bool is_main, InterpreterStack& stack);
  bool read_thread(const InterpreterThread& thread, InterpreterStack& stack);
  bool walk(Address state, InterpreterStack& stack);
  void copy_native_stack(const InterpreterThread& thread, Address sp,
                         InterpreterStack& stack) const;
  void read_again(const InterpreterThread& thread, InterpreterStack& stack);
  void list_threads(Timestamp now);

  InterpreterWatch watch_;
  InterpreterMemory memory_;
  std::vector<InterpreterThread> threads_;
  Timestamp listed_;
  Timestamp walked_;  // When the last walk began.
};

// The readers of all watched processes.
class InterpreterReaders {
 public:
  void watch(pid_t pid, const InterpreterWatch& watch);
  void forget(pid_t pid) { readers_.erase(pid); }
  bool empty() const { return readers_.empty(); }

  // If `event` is a sample of a watched process, fills in its interpreter stack. Each microsecond
  // since the sample makes that less useful.
  void add_frames(Event& event);
  // Passes the interpreter stack of such a sample, however it was read, to
  // InterpreterWatch::capture.
  void capture(const Event& event) const;

 private:
  HashMap<pid_t, InterpreterReader> readers_;
};

}  // namespace hotline
