#include "sampling/counters/counter_set.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

namespace hotline {

CounterReading& CounterReading::operator+=(const CounterReading& other) {
  count += other.count;
  lost_records += other.lost_records;
  enabled += other.enabled;
  running += other.running;
  return *this;
}

Result<void> CounterSet::add(Result<UniqueFd> counter, int ring, int program) {
  if (!counter) return counter.error();
  const int fd = counter->get();
  uint64_t id = 0;
  if (::ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0) return system_failure("cannot identify a counter");
  if (ring != none && ::ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring) != 0) {
    return system_failure("cannot connect a counter to its ring");
  }
  if (program != none && ::ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) != 0) {
    return system_failure("cannot attach the BPF program to a counter");
  }
  counters_.push_back({std::move(*counter), id, ring});
  return {};
}

bool CounterSet::contains(uint64_t counter_id) const {
  // The kernel numbers counters in the order of their opening.
  return std::ranges::binary_search(counters_, counter_id, {}, &Counter::id);
}

void CounterSet::control(unsigned long request, std::optional<int> ring) const {
  for (const Counter& counter : counters_) {
    if (!ring || counter.ring == *ring) ::ioctl(counter.fd.get(), request, 0);
  }
}

void CounterSet::enable(std::optional<int> ring) const { control(PERF_EVENT_IOC_ENABLE, ring); }

void CounterSet::disable(std::optional<int> ring) const { control(PERF_EVENT_IOC_DISABLE, ring); }

// A ring's own signals would do as well, but how often those come is fixed when a counter is
// opened.
size_t CounterSet::signal_samples(bool wanted) {
  size_t changed = 0;
  for (Counter& counter : counters_) {
    if (std::exchange(counter.signals, wanted) == wanted) continue;
    if (wanted) {
      const f_owner_ex caller{F_OWNER_TID, ::gettid()};
      ::fcntl(counter.fd.get(), F_SETOWN_EX, &caller);
    }
    ::fcntl(counter.fd.get(), F_SETFL, wanted ? O_ASYNC : 0);
    ++changed;
  }
  return changed;
}

CounterReading CounterSet::read() const {
  CounterReading sum;
  Duration longest_enabled{};
  for (const Counter& counter : counters_) {
    std::array<uint64_t, 4> fields{};
    if (::read(counter.fd.get(), fields.data(), sizeof fields) <= 0) continue;
    const auto [count, enabled, running, lost] = fields;
    sum += {count, lost, Duration(enabled), Duration(running)};
    longest_enabled = std::max(longest_enabled, Duration(enabled));
  }
  // Each counter of a thread is enabled wherever the thread is, but runs only on its own CPUs.
  if (subject_ == Subject::Thread) sum.enabled = longest_enabled;
  return sum;
}

}  // namespace hotline
