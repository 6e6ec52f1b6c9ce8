#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace hotline {

// Whether a binary's file name is that of the C library or its dynamic linker.
inline bool is_c_library(std::string_view module) {
  constexpr auto names = std::to_array<std::string_view>(
      {"libc.so", "libc-2.", "libpthread", "ld-linux", "ld-2.", "ld-musl"});
  return std::ranges::any_of(names, [&](auto name) { return module.starts_with(name); });
}

}  // namespace hotline
