#pragma once

#include <sys/types.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bounded_cache.h"
#include "base/mutex.h"
#include "runtimes/cpython/python_sites.h"
#include "runtimes/cpython/threads/asyncio_tasks.h"
#include "sampling/event.h"
#include "sampling/interpreter/interpreter_threads.h"

namespace hotline {

// Reads what a sample does not hold of a Python thread: its name, and the tasks that its event loop
// waits for. Both must be read soon after the sample, so the sampler's drain thread does it.
class PythonThreads {
 public:
  // Of a loop with more, a different selection is read each time.
  static constexpr size_t max_tasks_read = 64;

  // `walk` has the address of the interpreter in this process.
  PythonThreads(std::shared_ptr<PythonSites> sites, const InterpreterLayout& walk)
      : sites_(std::move(sites)), walk_(walk) {}

  // Both take a sample that has Python frames.
  void read_name(const Event& event);
  // Fills in InterpreterStack::tasks if the thread sleeps in an event loop.
  void read_tasks(Event& event);

  // Of a thread that the module `threading` has started. Any thread may ask.
  std::optional<std::string> name_of(pid_t tid);

 private:
  struct NamedThread {
    Address object;  // Its threading.Thread.
    std::optional<std::string> name;
    Timestamp next_read;
  };
  struct LiveThread {
    Address state;
    std::vector<Address> frames;  // Innermost first.
  };

  bool is_call_of(const InterpreterFrame& frame, std::string_view module,
                  std::string_view function) const;
  // The sampled thread as it is now, if it still has the sample's outermost frame.
  std::optional<LiveThread> find_thread(ObjectReader& reader, const Event& event);
  Timestamp current_time() const { return sites_->heap().host->now(); }
  NamedThread& named(pid_t tid) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::shared_ptr<PythonSites> sites_;
  InterpreterLayout walk_;
  std::vector<InterpreterThread> threads_;
  AsyncioTasks tasks_;
  size_t first_task_ = 0;
  // Reading is put off until these times, which keeps it to a small share of the drain thread's.
  Timestamp next_name_search_;
  Timestamp next_task_read_;

  Mutex mutex_;
  BoundedCache<pid_t, NamedThread> names_ ABSL_GUARDED_BY(mutex_){max_interpreter_threads};
};

}  // namespace hotline
