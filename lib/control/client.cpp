#include "control/client.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

namespace hotline::control {
namespace {

// Longer than the daemon waits for a worker, so that the daemon reports a hung worker before we
// give up.
constexpr std::chrono::seconds reply_timeout{90};

constexpr std::string_view see_journal = "`journalctl -u hotlined` may say why.";

}  // namespace

std::string socket_path() {
  const char* chosen = std::getenv("HOTLINE_SOCKET");
  return chosen != nullptr && *chosen != '\0' ? chosen : std::string(default_socket);
}

Result<sockaddr_un> socket_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    return failure("the path of a socket must have 1 to {} bytes", sizeof address.sun_path - 1);
  }
  path.copy(address.sun_path, path.size());
  return address;
}

Result<Client> Client::connect(const std::string& path) {
  const auto address = socket_address(path);
  if (!address) return address.error();
  UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval timeout{.tv_sec =
                            reply_timeout.count()};  // connect() waits while the backlog is full.
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) != 0) {
    return system_failure("cannot reach hotlined at {}", path)
        .with_fix("Start it with `systemctl start hotlined`, or name its socket with --socket.");
  }

  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return system_failure("cannot tell who listens at {}", path);
  }
  if (peer.uid != 0 && peer.uid != ::geteuid()) {
    return failure("user {} listens at {}, not root or you", peer.uid, path);
  }
  return Client(std::move(socket), peer.pid != 0);
}

Result<Reply> Client::await_reply() {
  auto reply = channel_.receive<Reply>(reply_timeout);
  if (!reply) {
    const Error error = reply.error().within("no answer from hotlined");
    return error.fix.empty() ? error.with_fix(std::string(see_journal)) : error;
  }
  if (!*reply) {
    return failure("no answer from hotlined within {} s", reply_timeout.count())
        .with_fix(std::string(see_journal));
  }
  if (const auto* refusal = std::get_if<Error>(&**reply)) return *refusal;
  return std::move(**reply);
}

}  // namespace hotline::control
