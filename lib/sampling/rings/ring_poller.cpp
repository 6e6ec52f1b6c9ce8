#include "sampling/rings/ring_poller.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>

namespace hotline {
namespace {

int whole_milliseconds(Duration duration) {
  const auto count = std::chrono::ceil<std::chrono::milliseconds>(duration).count();
  return count > 0 ? static_cast<int>(count) : 0;
}

}  // namespace

Result<RingPoller> RingPoller::create() {
  UniqueFd eventfd(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  UniqueFd epoll(::epoll_create1(EPOLL_CLOEXEC));
  if (!eventfd || !epoll) return system_failure("cannot wait for samples");
  RingPoller poller(std::move(eventfd), std::move(epoll));
  poller.add(poller.eventfd_.get());
  return poller;
}

void RingPoller::add(int ring) const {
  // Edge-triggered, because the ring of a thread that has ended reports a hang-up for ever.
  epoll_event event{.events = EPOLLIN | EPOLLET};
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, ring, &event);
}

void RingPoller::interrupt() const { ::eventfd_write(eventfd_.get(), 1); }

bool RingPoller::wait(Duration timeout, Duration batch_time) const {
  if (batch_time >= timeout) return sleep(timeout);
  return (batch_time > Duration::zero() && sleep(batch_time)) ||
         wait_for_rings(timeout - batch_time);
}

bool RingPoller::sleep(Duration timeout) const {
  pollfd polled{.fd = eventfd_.get(), .events = POLLIN};
  eventfd_t interrupts = 0;
  return ::poll(&polled, 1, whole_milliseconds(timeout)) > 0 &&
         ::eventfd_read(polled.fd, &interrupts) == 0;
}

bool RingPoller::wait_for_rings(Duration timeout) const {
  std::array<epoll_event, 64> ready;
  return ::epoll_wait(epoll_.get(), ready.data(), ready.size(), whole_milliseconds(timeout)) > 0;
}

}  // namespace hotline
