#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "control/channel.h"
#include "daemon/privilege/checked_access.h"
#include "daemon/supervisor/poller.h"
#include "daemon/worker_protocol.h"

namespace hotline {

using OnReply = std::function<void(const control::Reply&)>;
inline void ignore_reply(const control::Reply& /*reply*/) {}

// The supervisor's end of one worker. It kills a worker that breaks the protocol or stops
// answering.
class WorkerProcess {
 public:
  using OnFiles = std::function<void(const worker_protocol::WindowFiles&)>;

  // `client` is the socket of a session, the folder of a merge, or -1.
  static Result<std::unique_ptr<WorkerProcess>> start(const worker_protocol::Start& begin,
                                                      OnReply on_reply, int client = -1);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  // `on_reply` runs exactly once; it gets ECHILD if the worker exits first. The worker may send
  // files only before its reply to a request that has `on_files`.
  void send_request(const worker_protocol::Request& request, OnReply on_reply,
                    OnFiles on_files = {});

  // Notes the worker's end, if it has come. Call it after each round; SIGCHLD must end a round.
  void reap();
  // Registers its descriptors for one round of the event loop.
  void register_with(Poller& poller);

  pid_t pid() const { return pid_; }
  uid_t user() const { return user_; }
  bool has_ended() const { return has_ended_; }
  // Why the worker exited. Empty if it exited normally.
  const std::string& fault() const { return fault_; }

 private:
  struct PendingRequest {
    OnReply on_reply;
    OnFiles on_files;
    size_t folders = 0;
  };

  WorkerProcess(const Account& account, pid_t pid, UniqueFd channel, UniqueFd access);

  void take_response();
  void take_access_call();
  void kill(std::string why);
  Error exit_error() const;

  uid_t user_;
  pid_t pid_;
  std::optional<Channel> channel_;
  UniqueFd access_socket_;
  CheckedAccess access_;
  std::deque<PendingRequest> pending_;
  Timestamp last_reply_;  // Or when the oldest pending request was sent, if that is later.
  std::string fault_;
  bool has_ended_ = false;
};

}  // namespace hotline
