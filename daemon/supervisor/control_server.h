#pragma once

#include <sys/socket.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "control/channel.h"
#include "control/messages.h"
#include "daemon/storage/trusted_path.h"
#include "daemon/supervisor/poller.h"
#include "daemon/supervisor/rate_limit.h"

namespace hotline {

// One connection to the control socket. The client's identity comes from the kernel (SO_PEERCRED).
class ClientConnection {
 public:
  ClientConnection(UniqueFd socket, const ucred& peer);

  uid_t uid() const { return peer_.uid; }
  gid_t gid() const { return peer_.gid; }
  int socket() const { return channel_.fd(); }

  void reply(const control::Reply& reply);
  // Call this once a session's worker has inherited the socket. The server then sends no reply.
  void hand_over() { phase_ = Phase::Answered; }

 private:
  friend class ControlServer;
  enum class Phase { Asking, Waiting, Answered };

  Channel channel_;
  ucred peer_;
  Phase phase_ = Phase::Asking;
  Timestamp deadline_;  // For its request to arrive, and then for it to take the reply.
};

// Takes requests from anyone, within limits on their size, number and rate for each user.
class ControlServer {
 public:
  using Handler =
      std::function<void(const std::shared_ptr<ClientConnection>&, const control::Request&)>;

  // Replaces a socket that a dead daemon has left, and nothing else.
  static Result<std::unique_ptr<ControlServer>> listen(const std::string& path);
  ControlServer(const ControlServer&) = delete;
  ControlServer& operator=(const ControlServer&) = delete;
  ~ControlServer();

  // Registers its descriptors for one round of the event loop. `handler` must outlive the round.
  void register_with(Poller& poller, const Handler& handler);

  // The number of requests refused since the last call.
  uint64_t take_refusals() { return std::exchange(refusals_, 0); }

 private:
  ControlServer(FileInFolder place, UniqueFd socket)
      : place_(std::move(place)), socket_(std::move(socket)) {}

  void accept();
  Result<void> admit(uid_t uid);
  void read_request(const std::shared_ptr<ClientConnection>& client, const Handler& handler);
  void refuse(ClientConnection& client, const Error& error);

  FileInFolder place_;
  UniqueFd socket_;
  std::vector<std::shared_ptr<ClientConnection>> clients_;
  std::map<uid_t, RateLimit> rates_;
  uint64_t refusals_ = 0;
};

}  // namespace hotline
