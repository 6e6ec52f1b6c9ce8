#include "sampling/counter.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace hotline {

Result<Counter> Counter::open(Access& access, const CounterRequest& request) {
  auto fd = access.open_counter(request);
  if (!fd) return fd.error();
  uint64_t id = 0;
  if (::ioctl(fd->get(), PERF_EVENT_IOC_ID, &id) != 0) {
    return system_failure("cannot identify a counter");
  }
  return Counter(std::move(*fd), id);
}

Result<void> Counter::write_to(int owner) const {
  if (::ioctl(fd(), PERF_EVENT_IOC_SET_OUTPUT, owner) == 0) return {};
  return system_failure("cannot connect a counter to its ring");
}

Result<void> Counter::run_at_overflow(int program) const {
  if (::ioctl(fd(), PERF_EVENT_IOC_SET_BPF, program) == 0) return {};
  return system_failure("cannot attach the BPF program to a counter");
}

void Counter::enable() const { ::ioctl(fd(), PERF_EVENT_IOC_ENABLE, 0); }

void Counter::disable() const { ::ioctl(fd(), PERF_EVENT_IOC_DISABLE, 0); }

Counter::Reading Counter::read() const {
  Reading reading;
  return ::read(fd(), &reading, sizeof reading) > 0 ? reading : Reading{};
}

}  // namespace hotline
