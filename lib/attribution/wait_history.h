#pragma once

#include <deque>

#include "attribution/stack.h"
#include "base/clock.h"

namespace hotline {

// The stack up to the innermost of the user's frames that both have. Null if there is none.
Stack common_line(const Stack& first, const Stack& second);

// Where one thread has been seen lately, and from that, at which of the user's lines it was waiting
// at a given time.
class WaitHistory {
 public:
  enum class State : uint8_t {
    Waiting,  // Asleep, or giving up the CPU in a loop.
    Running,
    Launching,  // Running in a parallel region, which other threads are working for too.
    Blocked,    // Asleep only because another thread has the interpreter's lock.
  };
  struct Sighting {
    Timestamp time;
    Stack stack;
    State state = State::Running;

    bool waits() const { return state == State::Waiting; }
    bool is_at_line_of(const Sighting& other) const {
      return stack->user_hash == other.stack->user_hash;
    }
  };

  // A running thread is sampled once in each `period`.
  explicit WaitHistory(Duration period) : period_(period) {}

  // In time order.
  void add(Sighting sighting);
  // Keeps what is needed to answer for `time` and later.
  void forget_before(Timestamp time);

  // A stack that ends in one of the user's frames. It is the thread's innermost one if the
  // sightings bear that out, or else one further out. Null if the thread was not shown to wait.
  Stack waiting_line_at(Timestamp time) const;
  // The same for a thread that runs parallel regions, each of which waits for its pool.
  Stack launching_line_at(Timestamp time) const;

  // Null before the first.
  const Sighting* latest() const { return sightings_.empty() ? nullptr : &sightings_.back(); }
  // How soon the thread must be seen again while others work.
  Duration sighting_interval(Timestamp now) const;

 private:
  Duration period_;
  std::deque<Sighting> sightings_;
  Timestamp last_at_line_;     // At any of the user's.
  Timestamp same_wait_since_;  // From then on, all sightings are waits with one stack.
};

}  // namespace hotline
