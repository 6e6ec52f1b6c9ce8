#pragma once

#include <string_view>

#include "base/result.h"
#include "report/text_style.h"

namespace hotline {

// Whether `fd` is a terminal that takes escape sequences.
bool is_terminal(int fd);
// The same, unless NO_COLOR is set.
bool wants_colour(int fd);

TextStyle stdout_style();
// Writes a command's result to stdout, and gives the exit status.
Result<int> print_result(std::string_view text);

// These write to stderr, and make what they are given printable.
void print_error(const Error& error);
void print_advice(const Advice& advice);

// Writes to stderr as it is.
void print_status(std::string_view text);

}  // namespace hotline
