#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "tests/replay/capture.h"
#include "tests/replay/support/stacks.h"

// Finding things in a capture, and changing it to what a worse day would have given.
namespace hotline {

using EventFilter = std::function<bool(const Event&)>;

template <class What>
bool is(const Event& event) {
  return std::holds_alternative<What>(event.what);
}

// Both ends count.
inline EventFilter between(Timestamp first, Timestamp last) {
  return [=](const Event& event) { return first <= event.time && event.time <= last; };
}
inline EventFilter after(Timestamp time) { return between(time + Duration(1), Timestamp::max()); }

// The events of one kind, in order.
template <class What>
std::vector<Event> events_of(const Capture& capture) {
  std::vector<Event> found;
  for (const Event& event : capture.events) {
    if (is<What>(event)) found.push_back(event);
  }
  return found;
}

// The samples of CPU time, or the snapshots, whose own stacks match. Both throw if there are none.
std::vector<Event> samples_through(const Capture& capture, const FramePatterns& patterns);
std::vector<Event> snapshots_through(const Capture& capture, const FramePatterns& patterns);

// How many samples of CPU time the filter accepts.
double count_samples(const Capture& capture, const EventFilter& filter = nullptr);

// Puts an event at its place in time.
void insert(Capture& capture, Event event);
// Puts a RecordsLost in place of each run of events that the filter accepts.
void lose(Capture& capture, const EventFilter& is_lost);
// Keeps the recorder from running in between, so that the machine gets ahead of the events.
void stall(Capture& capture, Timestamp from, Timestamp until);
// What was written before `time` to a file whose path has `name` in it is written then instead.
void delay_file(Capture& capture, std::string_view name, Timestamp time);

}  // namespace hotline
