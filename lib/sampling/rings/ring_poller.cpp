#include "sampling/rings/ring_poller.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <tuple>

#include <absl/time/time.h>

namespace hotline {

Result<RingPoller> RingPoller::create() {
  sigset_t only_sigio;
  ::sigemptyset(&only_sigio);
  ::sigaddset(&only_sigio, SIGIO);
  UniqueFd eventfd(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  UniqueFd signalfd(::signalfd(-1, &only_sigio, SFD_CLOEXEC | SFD_NONBLOCK));
  UniqueFd epoll(::epoll_create1(EPOLL_CLOEXEC));
  if (!eventfd || !signalfd || !epoll) return system_failure("cannot wait for samples");
  return RingPoller(std::move(eventfd), std::move(signalfd), std::move(epoll));
}

void RingPoller::add(int ring) const {
  // Edge-triggered, because the ring of a thread that has ended reports a hang-up for ever.
  epoll_event event{.events = EPOLLIN | EPOLLET};
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, ring, &event);
}

void RingPoller::remove(int ring) const { ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, ring, nullptr); }

void RingPoller::interrupt() const { ::eventfd_write(eventfd_.get(), 1); }

bool RingPoller::wait_for_rings(Timestamp deadline) const { return wait_for(3, deadline); }

bool RingPoller::sleep(Timestamp deadline) const { return wait_for(1, deadline); }

bool RingPoller::wait_for(size_t descriptors, Timestamp deadline) const {
  std::array<pollfd, 3> polled{
      {{eventfd_.get(), POLLIN}, {signalfd_.get(), POLLIN}, {epoll_.get(), POLLIN}}};
  const timespec timeout =
      absl::ToTimespec(absl::FromChrono(std::max(deadline - Clock::now(), Duration())));
  if (::ppoll(polled.data(), descriptors, &timeout, nullptr) <= 0) return false;

  eventfd_t interrupts = 0;
  if (polled[0].revents != 0) ::eventfd_read(eventfd_.get(), &interrupts);
  signalfd_siginfo signal{};
  if (polled[1].revents != 0) std::ignore = ::read(signalfd_.get(), &signal, sizeof signal);
  std::array<epoll_event, 64> ready;
  if (polled[2].revents != 0) ::epoll_wait(epoll_.get(), ready.data(), ready.size(), 0);
  return true;
}

}  // namespace hotline
