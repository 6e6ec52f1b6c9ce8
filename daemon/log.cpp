#include "daemon/log.h"

#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/text.h"

namespace hotline {
namespace {

bool stderr_is_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status{};
  return stream != nullptr && ::fstat(STDERR_FILENO, &status) == 0 &&
         fmt::format("{}:{}", status.st_dev, status.st_ino) == stream;
}

spdlog::logger make_logger(bool to_journal) {
  spdlog::logger logger("hotlined", std::make_shared<spdlog::sinks::stderr_sink_st>());
  logger.set_pattern(to_journal ? "%v" : "%Y-%m-%d %T %n: %l: %v");
  return logger;
}

// The journal adds the time and the name itself, and reads a line's priority from its start.
void write_log(spdlog::level::level_enum level, int priority, std::string_view text) {
  static const bool to_journal = stderr_is_journal();
  static spdlog::logger logger = make_logger(to_journal);
  logger.log(level, (to_journal ? fmt::format("<{}>", priority) : "") + printable(text));
}

}  // namespace

void log_info(std::string_view text) { write_log(spdlog::level::info, LOG_INFO, text); }

void log_warning(std::string_view text) { write_log(spdlog::level::warn, LOG_WARNING, text); }

void log_error(const Error& error) { write_log(spdlog::level::err, LOG_ERR, one_line(error)); }

std::string one_line(const Error& error) {
  std::string line = error.fix.empty() ? error.cause : error.cause + ". " + error.fix;
  std::ranges::replace(line, '\n', ' ');
  return line;
}

}  // namespace hotline
