#include "daemon/service_manager.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>

#include "base/text.h"
#include "base/unique_fd.h"

namespace hotline {
namespace {

std::string_view systemd_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

void notify_systemd(std::string_view state) {
  const std::string_view path = systemd_variable("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path.starts_with('@')) address.sun_path[0] = '\0';  // An abstract socket.

  const UniqueFd socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ::sendto(socket.get(), state.data(), state.size(), MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

Duration watchdog_timeout() {
  const auto watched = parse_integer<pid_t>(systemd_variable("WATCHDOG_PID"));
  if (watched && *watched != ::getpid()) return {};
  return std::chrono::microseconds(
      parse_integer<uint64_t>(systemd_variable("WATCHDOG_USEC")).value_or(0));
}

}  // namespace hotline
