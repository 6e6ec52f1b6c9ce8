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

// One connection to the control socket. Who it is comes from the kernel, not from what it says.
class Caller {
 public:
  Caller(UniqueFd socket, const ucred& peer);

  uid_t uid() const { return peer_.uid; }
  gid_t gid() const { return peer_.gid; }
  int socket() const { return channel_.fd(); }

  void reply(const control::Reply& reply);
  // Another process has the socket now.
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
  using Handler = std::function<void(const std::shared_ptr<Caller>&, const control::Request&)>;

  // Replaces a socket that a dead daemon has left, and nothing else.
  static Result<std::unique_ptr<ControlServer>> listen(const std::string& path);
  ControlServer(const ControlServer&) = delete;
  ControlServer& operator=(const ControlServer&) = delete;
  ~ControlServer();

  // Takes part in one round of the loop. `handler` must outlast the round.
  void watch(Poller& poller, const Handler& handler);

  // Since the last call.
  uint64_t take_refusals() { return std::exchange(refusals_, 0); }

 private:
  ControlServer(FileInFolder place, UniqueFd socket)
      : place_(std::move(place)), socket_(std::move(socket)) {}

  void accept();
  Result<void> admit(uid_t uid);
  void read_request(const std::shared_ptr<Caller>& caller, const Handler& handler);
  void refuse(Caller& caller, const Error& error);

  FileInFolder place_;
  UniqueFd socket_;
  std::vector<std::shared_ptr<Caller>> callers_;
  std::map<uid_t, RateLimit> rates_;
  uint64_t refusals_ = 0;
};

}  // namespace hotline
