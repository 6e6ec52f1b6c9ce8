#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "profile/frame.h"

namespace hotline {

// Whose code a frame is, and of which kind. Pictures colour frames by it.
inline constexpr auto category_names = std::to_array<std::string_view>(
    {"My Python", "My JIT code", "My native code", "Library Python", "Library JIT code",
     "Library native code", "Other code", "Kernel", "Process or marker"});
inline constexpr size_t neutral_category = category_names.size() - 1;

// An index into `category_names`.
size_t category_of(const Frame& frame);

}  // namespace hotline
