#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <vector>

#include "daemon/selection/selection.h"
#include "daemon/supervisor/control_server.h"
#include "daemon/supervisor/user_watch.h"

namespace hotline {

// Everything that is being profiled: each user's watch, and the clients' sessions.
class Watches {
 public:
  explicit Watches(Node& node) : node_(node) {}

  // Applies the node's configuration.
  void reconfigure();
  // Drops the processes that have ended, and adds those newly selected.
  void scan();
  void close_windows();
  void review_cpu_use(Duration period);
  void shut_down();

  void add(const ProcessFacts& process, UserWatch::Origin origin, const OnReply& done);
  Result<void> start_session(const Caller& caller, const control::Recording& recording);

  // Takes part in one round of the loop.
  void watch(Poller& poller);

  UserWatch* find(uid_t user);
  // Those that `viewer` may know of: for root all, for others their own.
  std::vector<UserWatch*> visible_to(uid_t viewer);
  bool has_workers() const;
  Metrics metrics() const;

 private:
  Node& node_;
  Selection selection_;
  std::map<uid_t, UserWatch> users_;
  std::vector<std::unique_ptr<WorkerProcess>> sessions_;
  RateLimit complaints_{1, std::chrono::minutes(10)};
  double own_cpu_seconds_ = 0;
};

}  // namespace hotline
