#pragma once

#include <string_view>

#include "base/result.h"

namespace hotline {

// These write to the systemd journal if stderr is connected to it, and otherwise to stderr. Control
// characters are replaced.
void log_info(std::string_view text);
void log_warning(std::string_view text);
void log_error(const Error& error);

// The cause and the fix, on one line.
std::string one_line(const Error& error);

}  // namespace hotline
