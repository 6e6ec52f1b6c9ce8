#include "attribution/wait_history.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace hotline {
namespace {

using Sighting = WaitHistory::Sighting;
using Sightings = std::ranges::subrange<std::deque<Sighting>::const_iterator>;

// How many sightings on each side of a moment are asked. If a thread takes quick turns at two
// lines, the chance that all of them miss the rarer line keeps the error below 0.6%.
constexpr ptrdiff_t witnesses = 32;
// Two sightings that are further apart say nothing of the time between them.
constexpr Duration longest_gap = std::chrono::seconds(1);
// The same where only one of the two is a wait.
constexpr Duration longest_gap_at_an_edge = std::chrono::milliseconds(100);

// A library that polls is back to waiting within this time.
constexpr Duration longest_turn_between_waits = std::chrono::milliseconds(200);
// While other threads keep it from running, its waits are so brief that few snapshots catch one.
constexpr Duration longest_turn_while_held_up = std::chrono::milliseconds(500);

// The first wait among the sightings, unless the thread leaves their first line or `reach` passes
// before it.
const Sighting* wait_at_same_line(auto sightings, Duration reach) {
  for (const Sighting& each : sightings) {
    if (!each.is_at_line_of(sightings.front())) break;
    if (std::chrono::abs(each.time - sightings.front().time) > reach) break;
    if (each.waits()) return &each;
  }
  return nullptr;
}

// Whether other threads may be working on what it was doing there.
bool hands_out_work(const Sighting& sighting) {
  return sighting.waits() || sighting.state == WaitHistory::State::Launching;
}

// Whether the thread changes lines so rarely that neighbouring sightings tell where it was between
// them. Running somewhere else now and then is no harm, since such time is left out, but it must
// not wait at another line for so short a time that only one sighting shows it.
bool is_steady(Sightings window) {
  ptrdiff_t moves = 0;
  ptrdiff_t moves_between_waits = 0;
  const Sighting* previous = &window.front();
  const Sighting* last_wait = nullptr;
  const Sighting* wait_before_last = nullptr;
  for (const Sighting& each : window) {
    if (!each.is_at_line_of(*std::exchange(previous, &each))) ++moves;
    if (!hands_out_work(each)) continue;
    if (last_wait != nullptr && !each.is_at_line_of(*last_wait)) {
      if (wait_before_last != nullptr && each.is_at_line_of(*wait_before_last)) return false;
      ++moves_between_waits;
    }
    wait_before_last = std::exchange(last_wait, &each);
  }
  return moves_between_waits <= witnesses / 4 && moves <= witnesses;
}

// One of the two may be null.
Stack line_of_waits(const Sighting* last, const Sighting* next) {
  return common_line((last ? last : next)->stack, (next ? next : last)->stack);
}

Stack common_to_all_turns(Stack line, const Sightings& window) {
  for (const Sighting& each : window) {
    // A runtime's start-up and exit are at no line, and take no turns with the user's.
    if (each.waits() || each.stack->user_frames > 0) line = common_line(line, each.stack);
  }
  return line;
}

}  // namespace

Stack common_line(const Stack& first, const Stack& second) {
  const Stack* a = &first;
  const Stack* b = &second;
  while (*a && *b && (*a)->user_hash != (*b)->user_hash) {
    const Stack*& deeper = (*a)->user_frames >= (*b)->user_frames ? a : b;
    deeper = &(*deeper)->caller;
  }
  if (!*a || !*b || (*a)->user_frames == 0) return nullptr;
  while ((*a)->caller->user_frames == (*a)->user_frames) a = &(*a)->caller;
  return *a;
}

void WaitHistory::add(Sighting sighting) {
  if (sightings_.empty() || !sighting.waits() || !sightings_.back().waits() ||
      sighting.stack->hash != sightings_.back().stack->hash) {
    same_wait_since_ = sighting.time;
  }
  if (sighting.stack->user_frames > 0) last_at_line_ = sighting.time;
  sightings_.push_back(std::move(sighting));
}

// Work between two different waits is left out, so sightings must be close together. So must those
// of a thread that polls, to show that it keeps going back to its wait. The longer one wait has
// lasted, the less a gap at its end matters, until at last any pace will do.
Duration WaitHistory::sighting_interval(Timestamp now) const {
  constexpr Duration long_wait = std::chrono::seconds(2);
  constexpr int time_waited_per_gap = 40;
  const Duration waited = now - same_wait_since_;
  return waited < long_wait ? waited / time_waited_per_gap : Duration::max();
}

void WaitHistory::forget_before(Timestamp time) {
  while (std::ssize(sightings_) > witnesses && sightings_[witnesses].time < time) {
    sightings_.pop_front();
  }
}

Stack WaitHistory::waiting_line_at(Timestamp time) const {
  const auto next = std::ranges::upper_bound(sightings_, time, {}, &Sighting::time);
  if (next == sightings_.begin() || next == sightings_.end()) return nullptr;
  const Sightings earlier(next - std::min(witnesses, next - sightings_.begin()), next);
  const Sightings later(next, next + std::min(witnesses, sightings_.end() - next));
  const Sighting& before = earlier.back();
  const Sighting& after = later.front();
  const Duration gap = after.time - before.time;
  if (gap > longest_gap) return nullptr;
  // The usual case, and much quicker to tell.
  if (earlier.front().time >= same_wait_since_ && before.waits() && after.waits()) {
    return common_line(before.stack, after.stack);
  }

  // A thread that runs is sampled each period.
  const bool is_held_up =
      before.state == State::Blocked || after.state == State::Blocked || gap > 2 * period_;
  const Duration reach = is_held_up ? longest_turn_while_held_up : longest_turn_between_waits;
  const Sighting* last_wait =
      wait_at_same_line(Sightings(sightings_.begin(), next) | std::views::reverse, reach);
  const Sighting* next_wait = wait_at_same_line(Sightings(next, sightings_.end()), reach);
  bool is_waiting = false;
  if (before.waits() || after.waits()) {
    // One sample speaks for half a period each way.
    const auto& [wait, other] = before.waits() ? std::tie(before, after) : std::tie(after, before);
    const bool is_clear_of_other = other.state == State::Running &&
                                   std::chrono::abs(time - other.time) > period_ / 2 &&
                                   gap <= longest_gap_at_an_edge;
    // If the other line waits too, it may have done so at this time already, or still.
    is_waiting = other.waits() || wait.is_at_line_of(other) || is_clear_of_other;
  } else if (before.is_at_line_of(after)) {
    // A library that polls wakes between its waits, and the line still waits for it. Before the
    // first wait and after the last, it does so while its threads keep it from running.
    is_waiting = is_held_up ? last_wait || next_wait : last_wait && next_wait;
  }
  if (!is_waiting) return nullptr;
  const Stack line = line_of_waits(last_wait, next_wait);

  // What follows the last of the user's lines is the exit, which takes no turns with them.
  const Sightings window(earlier.begin(),
                         std::ranges::upper_bound(later, last_at_line_, {}, &Sighting::time));
  return !line || is_steady(window) ? line : common_to_all_turns(line, window);
}

// Regions can be far shorter than a period, and a launcher that is kept waiting in one shows little
// of the others. So only a line that all sightings around that time have in common will do.
Stack WaitHistory::launching_line_at(Timestamp time) const {
  const auto next = std::ranges::upper_bound(sightings_, time, {}, &Sighting::time);
  const Sightings earlier(next - std::min(witnesses, next - sightings_.begin()), next);
  const Sightings later(next, next + std::min(witnesses, sightings_.end() - next));
  if (std::ranges::none_of(earlier, hands_out_work) ||
      std::ranges::none_of(later, hands_out_work) ||
      later.front().time - earlier.back().time > longest_gap_at_an_edge) {
    return nullptr;
  }
  Stack line = earlier.back().stack;
  for (const Sighting& each : Sightings(earlier.begin(), later.end())) {
    line = common_line(line, each.stack);
  }
  return line;
}

}  // namespace hotline
