#include "daemon/log.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/sinks/systemd_sink.h>

#include "base/text.h"

namespace hotline {
namespace {

bool stderr_is_journal() {
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat status{};
  return stream != nullptr && ::fstat(STDERR_FILENO, &status) == 0 &&
         fmt::format("{}:{}", status.st_dev, status.st_ino) == stream;
}

spdlog::sink_ptr choose_sink() {
  if (stderr_is_journal()) return std::make_shared<spdlog::sinks::systemd_sink_st>();
  auto sink = std::make_shared<spdlog::sinks::stderr_sink_st>();
  sink->set_pattern("%Y-%m-%d %T %n: %l: %v");
  return sink;
}

void write_log(spdlog::level::level_enum level, std::string_view text) {
  static spdlog::logger logger("hotlined", choose_sink());
  logger.log(level, printable(text));
}

}  // namespace

void log_info(std::string_view text) { write_log(spdlog::level::info, text); }

void log_warning(std::string_view text) { write_log(spdlog::level::warn, text); }

void log_error(const Error& error) { write_log(spdlog::level::err, one_line(error)); }

std::string one_line(const Error& error) {
  std::string line = error.fix.empty() ? error.cause : error.cause + ". " + error.fix;
  std::ranges::replace(line, '\n', ' ');
  return line;
}

}  // namespace hotline
