#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "control/messages.h"

namespace hotline {

// A process is profiled if any one selector matches it.
struct Selectors {
  std::vector<pid_t> pids;
  std::vector<std::string> cgroups;
  std::vector<std::string> commands;  // Shell patterns.
  std::vector<uid_t> users;
  std::optional<uid_t> min_uid;
};

struct Retention {
  double days = 7;
  double megabytes = 1024;
};

struct Config {
  std::string output_dir = "/var/lib/hotline";
  std::string socket{control::default_socket};
  std::string metrics_file;
  // The frequency is a prime, so that sampling does not synchronise with a program's timers.
  control::Recording recording{.frequency = 19};
  std::chrono::seconds window{60};
  Retention retention;
  Selectors selectors;
  bool user_attach = true;
  double cpu_budget = 2;  // Percent of all CPUs together.
};

// A key of the configuration file, which is a flag too.
struct ConfigKey {
  std::string_view name;
  std::string_view placeholder;
  std::string_view help;
  Result<void> (*set)(Config& config, const std::string& value);
};

std::span<const ConfigKey> config_keys();

}  // namespace hotline
