#include "sampling/sleep/sleep_tracker.h"

#include <algorithm>
#include <bit>
#include <span>

namespace hotline {
namespace {

using std::chrono::milliseconds;

constexpr Duration shortest_read_interval = milliseconds(1);
constexpr Duration longest_read_interval = milliseconds(10);

// A long sleep is first reported early, while its process still exists and its frames can be named.
// Later reports come each time that its length has doubled, but often enough for a live view.
constexpr Duration first_report = milliseconds(10);
constexpr Duration longest_report_interval = milliseconds(500);

// From noticing a sleep to having its stack.
constexpr Duration time_to_read = std::chrono::microseconds(100);

// A read fails if the thread wakes during it, and always fails without permission.
constexpr int max_reads_of_a_sleep = 3;

// In read intervals. By chance alone, two or three intervals of sleep without a stack build up, and
// a dozen where sleeps are barely longer than a read. Beyond the limit, stacks evidently cannot be
// read, and the time is reported without one.
constexpr int stackless_scale = 8;
constexpr int stackless_limit = 64;

// Sleeps of under twice this length are one class. They end before they can be read.
constexpr Duration shortest_class = std::chrono::microseconds(12);

double ratio(Duration part, Duration whole) { return seconds_in(part) / seconds_in(whole); }

}  // namespace

SleepTracker::SleepTracker(Duration period, Stacks stacks, std::function<void(Event)> deliver)
    : period_(period),
      read_interval_(std::clamp(period, shortest_read_interval, longest_read_interval)),
      stacks_(stacks),
      deliver_(std::move(deliver)) {}

void SleepTracker::add(ThreadId id, Timestamp since) {
  // A thread's last remainder is lost when it exits. To make up for that, each thread starts with
  // one, spread evenly over the period by the golden ratio. Threads that sleep for less than a
  // period then get their share too.
  const Thread fresh{.id = id, .reported_until = since, .remainder = next_phase_};
  if (!threads_.try_emplace(id.tid, fresh).second) return;
  next_phase_ = (next_phase_ + period_ * 618 / 1000) % period_;
}

void SleepTracker::note(const Switch& change) {
  if (!switches_.empty() && change.time < switches_.back().time) sorted_ = false;
  switches_.push_back(change);
}

void SleepTracker::advance_to(Timestamp time) {
  if (!std::exchange(sorted_, true)) {
    std::ranges::stable_sort(std::span(switches_).subspan(applied_), {}, &Switch::time);
  }
  while (applied_ < switches_.size() && switches_[applied_].time <= time) {
    apply(switches_[applied_++]);
  }
  if (applied_ > switches_.size() / 2) {
    const auto count = static_cast<ptrdiff_t>(std::exchange(applied_, 0));
    switches_.erase(switches_.begin(), switches_.begin() + count);
  }
}

// A switch may be reported twice, and a wake-up not at all.
void SleepTracker::apply(const Switch& change) {
  const auto found = threads_.find(change.tid);
  if (found == threads_.end()) return;
  Thread& thread = found->second;
  if (!change.goes_to_sleep) {
    total_ += change.unreported;
    thread.stackless[0] += change.unreported;
    if (thread.sleep) account(thread, change.time);
    thread.sleep.reset();
    thread.stack.reset();
  } else if (!thread.sleep || thread.sleep->start < change.time) {
    if (thread.stack_taken < change.time) thread.stack.reset();  // It is an earlier sleep's.
    thread.reported_until = std::max(thread.reported_until, change.time);
    thread.sleep = {.start = change.time,
                    .chance_at_switch = std::min(1.0, ratio(change.gap, period_)),
                    .is_timed = !change.is_polled};
  }
}

void SleepTracker::set_stack(pid_t tid, Timestamp time, Sample stack) {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return;
  thread->second.stack = std::move(stack);
  thread->second.stack_taken = time;
}

void SleepTracker::forget_stacks_of(pid_t pid) {
  for (auto& [tid, thread] : threads_) {
    if (thread.id.pid != pid || !thread.sleep) continue;
    thread.stack.reset();
    thread.sleep->reads = 0;
  }
}

void SleepTracker::restart(ThreadId id, Timestamp now, bool is_asleep) {
  add(id, now);
  Thread& thread = threads_.at(id.tid);
  thread.sleep.reset();
  if (is_asleep) apply({.time = now, .tid = id.tid, .goes_to_sleep = true});
}

std::vector<ThreadId> SleepTracker::threads_to_read(Timestamp now) {
  std::vector<ThreadId> unread;
  for (auto& [tid, thread] : threads_) {
    if (!thread.sleep) continue;
    Sleep& sleep = *thread.sleep;
    const Duration due = std::clamp<Duration>(thread.reported_until - sleep.start, first_report,
                                              longest_report_interval);
    if (!thread.stack && sleep.reads < max_reads_of_a_sleep) {
      ++sleep.reads;
      unread.push_back(thread.id);
    } else if (now - thread.reported_until >= due) {
      account(thread, now);
    }
  }
  return unread;
}

void SleepTracker::end(pid_t tid, Timestamp time) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  for (Duration& stackless : found->second.stackless) {
    if (stackless > Duration())
      deliver(found->second, std::nullopt, std::exchange(stackless, {}), time);
  }
}

void SleepTracker::flush(Timestamp now) {
  for (auto& [tid, thread] : threads_) {
    if (thread.sleep) account(thread, now);
    end(tid, now);
  }
}

std::vector<ThreadId> SleepTracker::threads() const {
  std::vector<ThreadId> ids;
  ids.reserve(threads_.size());
  for (const auto& [tid, thread] : threads_) ids.push_back(thread.id);
  return ids;
}

void SleepTracker::account(Thread& thread, Timestamp until) {
  if (until <= thread.reported_until) return;
  const Duration length = until - std::exchange(thread.reported_until, until);
  total_ += length;
  if (stacks_ == Stacks::FromReader) {
    account_with_reader_alone(thread, length, until);
  } else {
    account_with_stacks_at_switches(thread, length, until);
  }
}

// The reader catches a sleep with a chance that depends on its length, in a way that varies from
// machine to machine. Among sleeps of about the same length it picks a fair sample, though. So each
// one that it catches stands for those of its own length that were missed since the last.
void SleepTracker::account_with_reader_alone(Thread& thread, Duration length, Timestamp until) {
  const Duration whole_length = until - thread.sleep->start;
  // The reader has had its tries at such a sleep, so no other sleep should speak for it.
  if (!thread.sleep->is_timed || whole_length > max_reads_of_a_sleep * read_interval_) {
    return deliver(thread, thread.stack, length, until);
  }
  const size_t length_class =
      std::bit_width(static_cast<uint64_t>(whole_length / shortest_class) / 2);
  Duration& stackless = thread.stackless[std::min(length_class, length_classes - 1)];
  stackless += length;
  if (thread.stack || stackless > stackless_limit * read_interval_) {
    deliver(thread, thread.stack, std::exchange(stackless, {}), until);
  }
}

void SleepTracker::account_with_stacks_at_switches(Thread& thread, Duration length,
                                                   Timestamp until) {
  Duration& stackless = thread.stackless[0];
  if (thread.stack) {
    const Duration others = share_of_stackless(thread, until - thread.sleep->start);
    stackless -= others;
    return deliver(thread, thread.stack, length + others, until);
  }
  stackless += length;
  if (stackless > 2 * stackless_scale * read_interval_) {
    deliver(thread, std::nullopt, std::exchange(stackless, {}), until);
  }
}

// How much sleep without a stack to add to a sleep of this length that has one: enough to weigh it
// by its length divided by its chance of getting a stack.
Duration SleepTracker::share_of_stackless(const Thread& thread, Duration length) const {
  const double at_switch = thread.sleep->chance_at_switch;
  const double from_reader = std::clamp(ratio(length - time_to_read, read_interval_), 0.0, 1.0);
  const double chance = 1 - (1 - at_switch) * (1 - from_reader);
  if (chance == 0) return {};
  // Raises or lowers the estimates so that they add up to the exact total.
  const double correction =
      std::clamp(1 + ratio(thread.stackless[0], stackless_scale * read_interval_), 0.0, 2.0);
  return std::chrono::duration_cast<Duration>(length * (1 / chance - 1) * correction);
}

void SleepTracker::deliver(Thread& thread, const std::optional<Sample>& stack, Duration weight,
                           Timestamp time) {
  weight += thread.remainder;
  thread.remainder = weight % period_;
  if (weight < period_) return;
  Sample sample = stack.value_or(Sample());
  sample.weight = (weight - thread.remainder).count();
  sample.off_cpu = true;
  deliver_({time, thread.id.pid, thread.id.tid, std::move(sample)});
}

}  // namespace hotline
