#pragma once

#include <string_view>

#include "base/result.h"

namespace hotline {

// To the journal if stderr leads there, and else to stderr. All text is made printable.
void log_info(std::string_view text);
void log_warning(std::string_view text);
void log_error(const Error& error);

// The cause and the fix, on one line.
std::string one_line(const Error& error);

}  // namespace hotline
