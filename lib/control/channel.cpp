#include "control/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

namespace hotline {
namespace {

struct Header {
  uint32_t protocol;
  uint32_t size;
};

// "HOT", and a version that changes with the layout of any message.
constexpr uint32_t protocol = 0x484f5401;

}  // namespace

short Channel::events() const { return has_unsent() ? POLLIN | POLLOUT : POLLIN; }

void Channel::send_bytes(std::string_view payload) {
  const Header header{protocol, static_cast<uint32_t>(payload.size())};
  unsent_ += text_of(std::as_bytes(std::span(&header, 1)));
  unsent_ += payload;
  send_some();
}

void Channel::send_some() {
  if (unsent_.empty()) return;
  const ssize_t count = ::send(fd(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count < 0 && errno == EAGAIN) return;
  unsent_.erase(0, count < 0 ? unsent_.size() : count);
  if (unsent_.empty()) unsent_.shrink_to_fit();
}

Result<void> Channel::send_rest(Duration timeout) {
  const Timestamp deadline = Clock::now() + timeout;
  while (has_unsent()) {
    if (!wait_for(POLLOUT, deadline)) return failure("cannot send").caused_by(ETIMEDOUT);
    send_some();
  }
  return {};
}

Result<size_t> Channel::expected_size() const {
  const auto header = load<Header>(bytes_of(received_));
  if (!header) return sizeof(Header);
  if (header->protocol != protocol) {
    return failure("the other end speaks another protocol")
        .with_fix(
            "Use hotline and hotlined of one release, and restart hotlined after an upgrade.");
  }
  if (header->size > longest_message_) {
    return failure("a message of {} bytes is over the limit of {}", header->size, longest_message_);
  }
  return sizeof(Header) + header->size;
}

Result<bool> Channel::receive_some() {
  // The buffer grows as bytes arrive, so a header cannot make us allocate what it merely claims.
  constexpr size_t chunk = size_t{64} << 10;
  while (true) {
    const auto expected = expected_size();
    if (!expected) return expected.error();
    const size_t had = received_.size();
    if (had == *expected) return true;

    received_.resize(std::min(*expected, had + chunk));
    const ssize_t count = ::recv(fd(), &received_[had], received_.size() - had, MSG_DONTWAIT);
    const int code = count < 0 ? errno : EPIPE;
    received_.resize(had + std::max<ssize_t>(count, 0));
    if (count > 0) continue;
    if (code == EAGAIN) return false;
    return Error{.cause = "the connection was closed", .system_code = code};
  }
}

Result<std::optional<std::string>> Channel::receive_bytes(Duration timeout) {
  const Timestamp deadline = Clock::now() + timeout;
  do {
    send_some();
    const auto whole = receive_some();
    if (!whole) return whole.error();
    if (*whole) {
      return std::optional(std::move(std::exchange(received_, {}).erase(0, sizeof(Header))));
    }
  } while (wait_for(events(), deadline));
  return std::optional<std::string>();
}

bool Channel::wait_for(short wanted, Timestamp deadline) const {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  if (left.count() <= 0) return false;
  pollfd entry{.fd = fd(), .events = wanted};
  return ::poll(&entry, 1, static_cast<int>(left.count())) != 0;
}

}  // namespace hotline
