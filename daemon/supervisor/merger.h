#pragma once

#include <memory>
#include <optional>

#include "daemon/supervisor/node.h"
#include "daemon/supervisor/rate_limit.h"
#include "daemon/supervisor/worker_process.h"

namespace hotline {

// Carries out the store's merges, one at a time. Each has a worker that runs as the files' user.
class Merger {
 public:
  explicit Merger(Node& node) : node_(node) {}

  // Starts the next merge if none is under way, and registers its worker for one round.
  void register_with(Poller& poller);
  void reap_worker();

 private:
  Result<void> start(const Merge& merge);
  void fail(const Merge& merge, const Error& error);

  Node& node_;
  std::unique_ptr<WorkerProcess> worker_;
  std::optional<Account> account_;  // Kept for a run of merges, as a look-up can be slow.
  RateLimit warnings_{10, std::chrono::minutes(10)};
};

}  // namespace hotline
