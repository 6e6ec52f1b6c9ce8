#pragma once

#include <cstddef>
#include <vector>

#include "runtimes/cpython/objects/object_reader.h"

namespace hotline {

// Finds the tasks of the asyncio event loops in one process.
class AsyncioTasks {
 public:
  static constexpr size_t max_listed = 100'000;

  // The tasks of the loop that runs in `frame`, a call of BaseEventLoop._run_once() by the thread
  // with this PyThreadState. Some may have finished.
  std::vector<Address> list(ObjectReader& reader, Address thread_state, Address frame);

  // What the task runs. Zero if that is no coroutine of Python's own.
  static Address coroutine_of(ObjectReader& reader, Address task);

 private:
  std::vector<Address> list_in_weak_set(ObjectReader& reader, Address frame);

  Address weak_set_;  // It lasts as long as the module.
};

}  // namespace hotline
