#include <unistd.h>

#include <string>
#include <vector>

#include "base/file.h"
#include "cli/command_line.h"
#include "daemon/config/config_file.h"
#include "daemon/log.h"
#include "daemon/supervisor/supervisor.h"
#include "daemon/worker/worker.h"
#include "daemon/worker_protocol.h"

namespace hotline {
namespace {

constexpr std::string_view introduction =
    "Profile the processes of a node all the time, and keep each user's profiles.\n\n"
    "Usage: hotlined [OPTIONS]\n\n";

Result<void> run_daemon(const std::vector<std::string>& words) {
  ConfigSource source;
  bool checks_config = false;
  bool wants_version = false;
  bool wants_help = false;
  CommandLine line;
  line.option("config", "FILE", source.file, "an INI file with any of the keys below; flags win");
  line.flag("check-config", checks_config, "check the configuration, and end");
  for (const ConfigKey& key : config_keys()) {
    const auto keep = [&source, &key](const std::string& value) -> Result<void> {
      source.flags.push_back({&key, value});
      return {};
    };
    line.option(std::string(key.name), std::string(key.placeholder), keep, std::string(key.help));
  }
  line.flag("version", wants_version, "show the version");
  line.flag("help,h", wants_help, "show this help");

  if (const auto parsed = line.parse(words); !parsed) {
    return parsed.error().with_fix("See `hotlined --help`.");
  }
  if (wants_help) return write_all(STDOUT_FILENO, std::string(introduction) + line.help());
  if (wants_version) return write_all(STDOUT_FILENO, "hotlined " HOTLINE_VERSION "\n");
  if (!checks_config) return run_supervisor(source);
  if (const auto config = source.load(); !config) return config.error();
  log_info("the configuration is valid");
  return {};
}

}  // namespace
}  // namespace hotline

int main(int argc, char** argv) try {
  if (argc == 1 && argv[0] == hotline::worker_protocol::worker_name) hotline::run_worker();
  const auto outcome = hotline::run_daemon({argv + std::min(argc, 1), argv + argc});
  if (outcome) return 0;
  hotline::log_error(outcome.error());
  return outcome.error().is_usage ? 2 : 1;
} catch (const std::exception& error) {
  hotline::log_error({.cause = error.what()});
  return 1;
}
