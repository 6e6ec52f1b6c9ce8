#pragma once

#include <cstdint>
#include <string_view>

namespace hotline::julia {

// Whether `line`, which debug info gives for the top-level statement that starts at `first_line`
// of `source`, can be believed. Where the statement is a macro call, Julia gives the lines of
// the macro's own code under the name of the script.
bool is_line_of_statement(std::string_view source, uint32_t first_line, uint32_t line);

// Whether a statement with a macro call starts at `line`, outside any block but a module.
bool starts_macro_statement(std::string_view source, uint32_t line);

}  // namespace hotline::julia
