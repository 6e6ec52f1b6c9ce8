#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "daemon/selection/process_info.h"
#include "daemon/selection/selection.h"
#include "daemon/supervisor/cpu_budget.h"
#include "daemon/supervisor/node.h"
#include "daemon/supervisor/rate_limit.h"
#include "daemon/supervisor/worker_process.h"

namespace hotline {

// One user's selected processes, and the worker that follows them. There is a worker for as long as
// there is something to follow. Each OnReply runs once.
class UserProfiler {
 public:
  enum class Origin { Selector, Request };

  UserProfiler(Node& node, Account account);
  UserProfiler(const UserProfiler&) = delete;
  UserProfiler& operator=(const UserProfiler&) = delete;

  void add(const ProcessInfo& process, Origin origin, const OnReply& done);
  // Stops profiling the process, and keeps the selectors from adding it again.
  void detach(pid_t pid, const OnReply& done);
  void locate(pid_t pid, const OnReply& done);
  void close_window(const OnReply& done = ignore_reply);
  // Closes the window, and starts no more workers.
  void shut_down();

  void forget_ended_processes();
  void reconfigure(const Selection& selection);
  // The worker's CPU time since the last call. Returns nothing for a new worker, whose time goes
  // mostly to indexing libraries once.
  std::optional<double> take_cpu_use();
  void review_rate(double own_use, const CpuUse& use);

  void reap_worker();
  // Replaces the worker if it has exited, and registers it for one round of the event loop.
  void register_with(Poller& poller);

  bool has(pid_t pid) const { return targets_.contains(pid); }
  bool has_worker() const { return worker_ && !worker_->has_ended(); }
  pid_t worker_pid() const { return has_worker() ? worker_->pid() : 0; }
  bool is_idle() const { return targets_.empty() && !worker_; }
  std::vector<pid_t> pids() const;
  control::UserStatus status() const;
  void add_gauges(Metrics& metrics) const;

 private:
  enum class State { Waiting, Followed, Refused, Detached };

  struct Target {
    ProcessInfo process;
    Origin origin = Origin::Selector;
    State state = State::Waiting;
    Duration cpu_time{};
    std::string refusal;
  };

  control::Recording wanted_recording() const;
  bool needs_worker() const;
  bool takes_requests() const { return worker_ && !is_stopping_worker_; }
  void start_worker();
  void stop_worker();
  void handle_worker_exit();
  void back_off();
  void follow(const ProcessInfo& process, const OnReply& done);
  void follow_again_all_but(std::span<const pid_t> sorted_pids);
  void request_close(bool last, const OnReply& done);
  void take_state(const control::RecorderState& state);
  void warn_of_refusal(const control::Reply& reply);
  void warn(const Error& error);

  Node& node_;
  Account account_;
  std::map<pid_t, Target> targets_;
  BudgetedRate rate_;
  RateLimit warnings_;

  std::unique_ptr<WorkerProcess> worker_;
  control::Recording recording_;  // What the worker was started with.
  control::RecorderState state_;  // From the worker's latest reply.
  Store::Time window_start_;
  std::optional<Error> write_error_;  // Of the latest file.
  std::optional<Duration> worker_cpu_time_;
  bool is_stopping_worker_ = false;
  bool shutting_down_ = false;

  Duration back_off_{};
  Timestamp next_start_;
};

}  // namespace hotline
