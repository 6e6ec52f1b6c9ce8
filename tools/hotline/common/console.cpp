#include "tools/hotline/common/console.h"

#include <unistd.h>

#include <cstdlib>
#include <string>

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

void print_message(std::string_view label, std::string_view colour, std::string_view message,
                   std::string_view fix) {
  std::string text = wants_colour(STDERR_FILENO)
                         ? fmt::format("hotline: \x1b[{}m{}:\x1b[0m ", colour, label)
                         : fmt::format("hotline: {}: ", label);
  text += printable(message) + '\n';
  while (!fix.empty()) text += "  " + printable(take_until(fix, '\n')) + '\n';
  print_status(text);
}

}  // namespace

bool is_terminal(int fd) {
  const char* term = std::getenv("TERM");
  return ::isatty(fd) == 1 && (term == nullptr || std::string_view(term) != "dumb");
}

bool wants_colour(int fd) {
  const char* no_colour = std::getenv("NO_COLOR");
  return is_terminal(fd) && (no_colour == nullptr || *no_colour == '\0');
}

TextStyle stdout_style() { return {.colour = wants_colour(STDOUT_FILENO)}; }

Result<int> print_result(std::string_view text) {
  if (const auto written = write_output("-", text); !written) return written.error();
  return 0;
}

void print_error(const Error& error) { print_message("error", "1;31", error.cause, error.fix); }

void print_advice(const Advice& advice) {
  print_message("note", "1;33", advice.problem, advice.fix);
}

void print_status(std::string_view text) {
  // There is nowhere left to report a broken stderr.
  static_cast<void>(write_all(STDERR_FILENO, text));
}

}  // namespace hotline
