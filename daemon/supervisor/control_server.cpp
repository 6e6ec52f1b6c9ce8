#include "daemon/supervisor/control_server.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "control/client.h"

namespace hotline {
namespace {

constexpr std::chrono::seconds caller_patience{10};
constexpr int requests_at_once = 100;
constexpr int requests_per_second = 20;
constexpr ptrdiff_t most_clients_per_user = 16;
constexpr size_t most_clients = 512;

// The address goes through the folder's descriptor, so that the checked path is not resolved again.
Result<sockaddr_un> address_in(const FileInFolder& place) {
  return control::socket_address(
      fmt::format("/proc/self/fd/{}/{}", place.folder.get(), place.name));
}

Result<void> clear_stale_socket(const FileInFolder& place, const sockaddr_un& address) {
  struct stat status{};
  if (::fstatat(place.folder.get(), place.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0)
    return {};
  if (!S_ISSOCK(status.st_mode)) return failure("it exists, and is no socket");
  const UniqueFd probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (::connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
      errno != ECONNREFUSED) {
    return failure("another program listens there").with_fix("Stop it, or choose another socket.");
  }
  ::unlinkat(place.folder.get(), place.name.c_str(), 0);
  return {};
}

Result<UniqueFd> listen_in(const FileInFolder& place) {
  const auto address = address_in(place);
  if (!address) return address.error();
  if (const auto cleared = clear_stale_socket(place, *address); !cleared) return cleared.error();
  UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const mode_t mask = ::umask(0111);  // Anyone may connect.
  const int bound =
      ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address);
  ::umask(mask);
  if (bound != 0 || ::listen(socket.get(), SOMAXCONN) != 0) return system_failure("cannot listen");
  return socket;
}

}  // namespace

ClientConnection::ClientConnection(UniqueFd socket, const ucred& peer)
    : channel_(std::move(socket), control::longest_request),
      peer_(peer),
      deadline_(Clock::now() + caller_patience) {}

void ClientConnection::reply(const control::Reply& reply) {
  channel_.send(reply);
  phase_ = Phase::Answered;
  deadline_ = Clock::now() + caller_patience;
}

Result<std::unique_ptr<ControlServer>> ControlServer::listen(const std::string& path) {
  auto place = locate_configured_file(path);
  if (!place) return place.error();
  auto socket = listen_in(*place);
  if (!socket) return socket.error().within(path);
  return std::unique_ptr<ControlServer>(new ControlServer(std::move(*place), std::move(*socket)));
}

ControlServer::~ControlServer() { ::unlinkat(place_.folder.get(), place_.name.c_str(), 0); }

void ControlServer::register_with(Poller& poller, const Handler& handler) {
  const Timestamp now = Clock::now();
  std::erase_if(rates_, [now](const auto& entry) { return entry.second.is_refilled(now); });
  std::erase_if(clients_, [now](const std::shared_ptr<ClientConnection>& client) {
    if (client->phase_ == ClientConnection::Phase::Waiting) return false;
    const bool is_served =
        client->phase_ == ClientConnection::Phase::Answered && !client->channel_.has_unsent();
    return is_served || now > client->deadline_;
  });

  poller.watch(socket_.get(), POLLIN, [this] { accept(); });
  for (const std::shared_ptr<ClientConnection>& client : clients_) {
    if (client->phase_ == ClientConnection::Phase::Asking) {
      poller.watch(client->socket(), POLLIN,
                   [this, client, &handler] { read_request(client, handler); });
    } else if (client->phase_ == ClientConnection::Phase::Answered) {
      poller.watch(client->socket(), POLLOUT, [client] { client->channel_.send_some(); });
    }
  }
}

void ControlServer::accept() {
  UniqueFd socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  ucred peer{};
  socklen_t size = sizeof peer;
  if (!socket || ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return;
  auto client = std::make_shared<ClientConnection>(std::move(socket), peer);
  if (const auto admitted = admit(peer.uid); !admitted) return refuse(*client, admitted.error());
  clients_.push_back(std::move(client));
}

Result<void> ControlServer::admit(uid_t uid) {
  const std::string try_later = "Try again in a moment.";
  const Duration interval = Duration(std::chrono::seconds(1)) / requests_per_second;
  if (!rates_.try_emplace(uid, requests_at_once, interval).first->second.allows(Clock::now())) {
    return failure("you are over the limit of {} requests a second", requests_per_second)
        .with_fix(try_later);
  }
  if (std::ranges::count(clients_, uid, &ClientConnection::uid) >= most_clients_per_user) {
    return failure("you are at the limit of {} open requests", most_clients_per_user)
        .with_fix(try_later);
  }
  if (clients_.size() >= most_clients && uid != 0) {
    return failure("hotlined is at its limit of {} open requests", most_clients)
        .with_fix(try_later);
  }
  return {};
}

void ControlServer::read_request(const std::shared_ptr<ClientConnection>& client,
                                 const Handler& handler) {
  const auto request = client->channel_.receive<control::Request>();
  if (!request) return refuse(*client, request.error());
  if (!*request) return;
  client->phase_ = ClientConnection::Phase::Waiting;
  handler(client, **request);
}

void ControlServer::refuse(ClientConnection& client, const Error& error) {
  ++refusals_;
  client.reply(error);
}

}  // namespace hotline
