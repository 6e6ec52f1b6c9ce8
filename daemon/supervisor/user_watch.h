#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "daemon/config/config.h"
#include "daemon/selection/process_facts.h"
#include "daemon/selection/selection.h"
#include "daemon/storage/store.h"
#include "daemon/supervisor/cpu_budget.h"
#include "daemon/supervisor/metrics.h"
#include "daemon/supervisor/rate_limit.h"
#include "daemon/supervisor/worker_process.h"

namespace hotline {

// What the watches of all users share. A reload changes it in place.
struct Node {
  Config config;
  std::optional<Store> store;
  Metrics metrics;
};

// One user's selected processes, and the worker that follows them. There is a worker for as long as
// there is something to follow. Each OnReply runs once.
class UserWatch {
 public:
  enum class Origin { Selector, Request };

  UserWatch(Node& node, Account account);
  UserWatch(const UserWatch&) = delete;
  UserWatch& operator=(const UserWatch&) = delete;

  void add(const ProcessFacts& process, Origin origin, const OnReply& done);
  // No selector picks the process up again.
  void detach(pid_t pid, const OnReply& done);
  void locate(pid_t pid, const OnReply& done);
  void close_window(const OnReply& done = ignore_reply);
  // Closes the window, and starts no more workers.
  void shut_down();

  void forget_ended_processes();
  void reconfigure(const Selection& selection);
  // The worker's CPU time since the last call. Nothing for a new one, which has libraries to index.
  std::optional<double> take_cpu_use();
  void review_rate(double own_use, const CpuUse& use);

  // Replaces a worker that has ended, and takes part in one round of the loop.
  void watch(Poller& poller);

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
    ProcessFacts process;
    Origin origin = Origin::Selector;
    State state = State::Waiting;
    Duration cpu_time{};
    std::string refusal;
  };

  control::Recording wanted_recording() const;
  bool needs_worker() const;
  bool takes_orders() const { return worker_ && !retiring_; }
  void start_worker();
  void retire_worker();
  void bury_worker();
  void back_off();
  void follow(const ProcessFacts& process, const OnReply& done);
  void follow_again_all_but(std::span<const pid_t> sorted_pids);
  void order_close(bool last, const OnReply& done);
  void take_state(const control::RecorderState& state);
  void complain_of_refusal(const control::Reply& reply);
  void complain(const Error& error);

  Node& node_;
  Account account_;
  std::map<pid_t, Target> targets_;
  BudgetedRate rate_;
  RateLimit complaints_;

  std::unique_ptr<WorkerProcess> worker_;
  control::Recording recording_;  // What the worker was started with.
  control::RecorderState state_;  // What it last said.
  Store::Time window_start_;
  std::optional<Duration> worker_cpu_time_;
  bool retiring_ = false;
  bool shutting_down_ = false;

  Duration back_off_{};
  Timestamp next_start_;
};

}  // namespace hotline
