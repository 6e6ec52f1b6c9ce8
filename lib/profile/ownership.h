#pragma once

#include <string_view>

#include "profile/frame.h"

namespace hotline {

// Whether a source file or binary is installed code or a pseudo-file, rather than the user's own.
// Takes a path as frames show it ("site-packages/numba/np/arraymath.py") or an absolute one.
bool is_library_path(std::string_view shown_file);

// Whether a frame is the user's, as far as its text tells. The recorder, which sees the paths of
// binaries and environments, can know better.
bool looks_mine(const Frame& frame);

}  // namespace hotline
