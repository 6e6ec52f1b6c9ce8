#pragma once

#include <sys/types.h>

#include <cstdint>

#include "sampling/event.h"

namespace hotline {

// An event with its origin. A thread can have two counters, and then reports everything twice.
struct Record {
  Event event;
  pid_t writer = 0;      // The thread that was running: for a fork, the parent.
  uint64_t counter = 0;  // 0 if it came from none.
};

}  // namespace hotline
