#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "base/unique_fd.h"
#include "control/wire.h"

namespace hotline {

// Messages over a stream socket. Only the calls that take a timeout wait. It never reads past the
// end of a message, so the socket stays readable for the next, and can be handed on.
class Channel {
 public:
  // A longer message is refused by its header, before any of it is read.
  Channel(UniqueFd socket, size_t longest_message)
      : socket_(std::move(socket)), longest_message_(longest_message) {}

  int fd() const { return socket_.get(); }
  bool has_unsent() const { return !unsent_.empty(); }
  // What to poll() for.
  short events() const;

  // What the socket does not take at once goes out during later calls. If the peer has gone, the
  // message is dropped, and receiving says so.
  template <class Message>
  void send(const Message& message) {
    send_bytes(encode(message));
  }
  void send_some();
  Result<void> send_rest(Duration timeout);

  // The next message, if all of it arrives in time.
  template <class Message>
  Result<std::optional<Message>> receive(Duration timeout = {}) {
    const auto bytes = receive_bytes(timeout);
    if (!bytes) return bytes.error();
    if (!*bytes) return std::optional<Message>();
    auto message = decode<Message>(**bytes);
    if (!message) return message.error();
    // In place: GCC 12 warns falsely about moving a variant within an optional.
    return Result<std::optional<Message>>(tl::in_place, std::move(*message));
  }

 private:
  void send_bytes(std::string_view payload);
  Result<std::optional<std::string>> receive_bytes(Duration timeout);
  // Says whether `received_` now holds a whole message.
  Result<bool> receive_some();
  Result<size_t> expected_size() const;
  // False once the deadline has passed.
  bool wait_for(short wanted, Timestamp deadline) const;

  UniqueFd socket_;
  size_t longest_message_;
  std::string received_;
  std::string unsent_;
};

}  // namespace hotline
