#pragma once

#include <sys/un.h>

#include <string>
#include <utility>
#include <variant>

#include "base/result.h"
#include "control/channel.h"
#include "control/messages.h"

namespace hotline::control {

// $HOTLINE_SOCKET, or the default.
std::string socket_path();

Result<sockaddr_un> socket_address(const std::string& path);

// A connection to hotlined.
class Client {
 public:
  // Refuses a listener that is neither root's nor this user's.
  static Result<Client> connect(const std::string& path);

  // False inside a container, where a PID means another process than it does to the daemon.
  bool sees_daemon() const { return sees_daemon_; }

  // If the daemon refuses the request, its reason is returned as the error.
  template <class Answer, class Question = Request>
  Result<Answer> ask(const std::type_identity_t<Question>& question) {
    channel_.send(question);
    auto reply = await_reply();
    if (!reply) return reply.error();
    if (auto* answer = std::get_if<Answer>(&*reply)) return std::move(*answer);
    return failure("hotlined gave an answer of the wrong kind");
  }

 private:
  Client(UniqueFd socket, bool sees_daemon)
      : channel_(std::move(socket), longest_reply), sees_daemon_(sees_daemon) {}

  Result<Reply> await_reply();

  Channel channel_;
  bool sees_daemon_;
};

}  // namespace hotline::control
