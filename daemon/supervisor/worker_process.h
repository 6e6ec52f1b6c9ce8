#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "control/channel.h"
#include "daemon/orders.h"
#include "daemon/privilege/vetted_access.h"
#include "daemon/supervisor/poller.h"

namespace hotline {

using OnReply = std::function<void(const control::Reply&)>;
inline void ignore_reply(const control::Reply& /*reply*/) {}

// The supervisor's end of one worker. It kills a worker that breaks the protocol or stops
// answering.
class WorkerProcess {
 public:
  using OnFiles = std::function<void(const orders::WindowFiles&)>;

  // `client` is the socket of a session, or -1.
  static Result<std::unique_ptr<WorkerProcess>> start(const orders::Begin& begin, OnReply on_reply,
                                                      int client = -1);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  // `on_reply` runs once: with ECHILD, if the worker ends first. Files are taken only before the
  // reply to an order that has `on_files`.
  void ask(const orders::Order& order, OnReply on_reply, OnFiles on_files = {});

  // Takes part in one round of the loop.
  void watch(Poller& poller);

  pid_t pid() const { return pid_; }
  uid_t user() const { return user_; }
  bool has_ended() const { return has_ended_; }
  // Why, unless it ended as it should.
  const std::string& fault() const { return fault_; }

 private:
  struct Question {
    OnReply on_reply;
    OnFiles on_files;
    size_t folders = 0;
  };

  WorkerProcess(const Account& account, pid_t pid, UniqueFd channel, UniqueFd access);

  void take_report();
  void take_access_call();
  void kill(std::string why);
  void reap();
  Error farewell() const;

  uid_t user_;
  pid_t pid_;
  UniqueFd pidfd_;
  std::optional<Channel> channel_;
  UniqueFd access_socket_;
  VettedAccess access_;
  std::deque<Question> questions_;
  Timestamp last_answer_;  // Or when the oldest open question was put, if that is later.
  std::string fault_;
  bool has_ended_ = false;
};

}  // namespace hotline
