#pragma once

#include <chrono>
#include <optional>

#include "daemon/config/config.h"
#include "daemon/storage/store.h"
#include "daemon/supervisor/metrics.h"

namespace hotline {

// The state that all parts of the supervisor share. A reload changes it in place.
struct Node {
  Config config;
  std::optional<Store> store;
  Metrics metrics;

  void enforce_retention() {
    store->enforce(config.retention, std::chrono::system_clock::now(), config.window);
  }
};

}  // namespace hotline
