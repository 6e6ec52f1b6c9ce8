#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <vector>

#include "daemon/selection/selection.h"
#include "daemon/supervisor/control_server.h"
#include "daemon/supervisor/user_profiler.h"

namespace hotline {

// Everything that is being profiled: each user's selected processes, and the clients' sessions.
class Profilers {
 public:
  explicit Profilers(Node& node) : node_(node) {}

  // Applies the node's configuration.
  void reconfigure();
  // Drops the processes that have ended, and adds those newly selected.
  void scan();
  Timestamp next_early_scan() const { return selection_.next_early_scan(); }
  void close_windows();
  void review_cpu_use(Duration period);
  void shut_down();

  void add(const ProcessInfo& process, UserProfiler::Origin origin, const OnReply& done);
  Result<void> start_session(const ClientConnection& client, const control::Recording& recording);

  // Registers all workers for one round of the event loop.
  void register_with(Poller& poller);
  // Call it after each round.
  void reap_workers();

  UserProfiler* find(uid_t user);
  // The profilers that `viewer` may see: all for root, and otherwise only their own.
  std::vector<UserProfiler*> visible_to(uid_t viewer);
  bool has_workers() const;
  Metrics metrics() const;

 private:
  Node& node_;
  Selection selection_;
  std::map<uid_t, UserProfiler> users_;
  std::vector<std::unique_ptr<WorkerProcess>> sessions_;
  RateLimit warnings_{1, std::chrono::minutes(10)};
  double own_cpu_seconds_ = 0;
};

}  // namespace hotline
