#include "sampling/rings/doorbell.h"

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

Result<Doorbell> Doorbell::create() {
  UniqueFd button(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  UniqueFd rings(::epoll_create1(EPOLL_CLOEXEC));
  if (!button || !rings) return system_failure("cannot wait for samples");
  Doorbell doorbell(std::move(button), std::move(rings));
  doorbell.watch(doorbell.button_.get());
  return doorbell;
}

void Doorbell::watch(int ring) const {
  // By edge, because the ring of a thread that has ended reports a hang-up for ever.
  epoll_event event{.events = EPOLLIN | EPOLLET};
  ::epoll_ctl(rings_.get(), EPOLL_CTL_ADD, ring, &event);
}

void Doorbell::press() const { ::eventfd_write(button_.get(), 1); }

bool Doorbell::wait(Duration timeout) const {
  pollfd button{.fd = button_.get(), .events = POLLIN};
  eventfd_t presses = 0;
  return ::poll(&button, 1, whole_milliseconds(timeout)) > 0 &&
         ::eventfd_read(button.fd, &presses) == 0;
}

bool Doorbell::wait_for_rings(Duration timeout) const {
  std::array<epoll_event, 64> ready;
  return ::epoll_wait(rings_.get(), ready.data(), ready.size(), whole_milliseconds(timeout)) > 0;
}

}  // namespace hotline
