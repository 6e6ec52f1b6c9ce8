#include "tools/hotline/recording/progress_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include <fmt/core.h>

#include "tools/hotline/common/console.h"

namespace hotline {
namespace {

constexpr std::string_view erase_line = "\x1b[2K";

std::string keeping_cursor(std::string_view sequence) {
  return fmt::format("\0337{}\0338", sequence);
}

std::string on_row(unsigned row, std::string_view text) {
  return keeping_cursor(fmt::format("\x1b[{};1H{}{}", row, erase_line, text));
}

// Scrolls if the cursor is on the last row, and then confines scrolling to the rows above it.
std::string reserve_last_of(unsigned rows) {
  return "\033D\x1b[A" + keeping_cursor(fmt::format("\x1b[1;{}r", rows - 1));
}

}  // namespace

bool ProgressLine::is_visible() {
  if (!is_terminal(STDERR_FILENO)) return false;
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground <= 0 || foreground == ::getpgrp();
}

void ProgressLine::show(std::string_view text) {
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  if (size.ws_col > 0) text = text.substr(0, size.ws_col - 1U);
  // A terminal that does not tell its size has no known bottom row.
  if (size.ws_row < 2 && rows_ == 0) place_ = Place::AtCursor;

  const unsigned rows = std::max<unsigned>(size.ws_row, 2);
  if (place_ == Place::AtCursor) {
    print_status(fmt::format("{}{}\r", erase_line, text));
  } else {
    print_status((rows != rows_ ? reserve_last_of(rows) : "") + on_row(rows, text));
  }
  rows_ = rows;
}

ProgressLine::~ProgressLine() {
  if (rows_ == 0) return;
  print_status(place_ == Place::AtCursor ? fmt::format("\r{}", erase_line)
                                         : keeping_cursor("\x1b[r") + on_row(rows_, ""));
}

}  // namespace hotline
