#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hotline {

// Decodes RFC 3492 to UTF-8, with '_' for its '-', as Cython spells names that are not ASCII.
std::optional<std::string> decode_punycode(std::string_view text);

}  // namespace hotline
