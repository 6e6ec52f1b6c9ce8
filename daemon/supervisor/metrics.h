#pragma once

#include <cstdint>
#include <string>

#include "base/result.h"

namespace hotline {

// Sums over the whole node. Anyone may read them, so none is about one user.
struct Metrics {
  uint64_t samples = 0;
  uint64_t lost_records = 0;
  uint64_t windows = 0;
  uint64_t write_errors = 0;
  uint64_t worker_failures = 0;
  uint64_t refused_requests = 0;
  double cpu_seconds = 0;

  uint64_t processes = 0;
  uint64_t workers = 0;
  uint64_t sessions = 0;
  uint64_t slowed_users = 0;
  uint64_t stored_bytes = 0;
};

// In the text format of Prometheus, atomically.
Result<void> write_metrics(const Metrics& metrics, const std::string& path);

}  // namespace hotline
