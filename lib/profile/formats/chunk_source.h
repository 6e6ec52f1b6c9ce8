#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "base/result.h"

namespace hotline {

// Yields the next piece of a stream, valid until the next call; an empty one at the end.
using ChunkSource = std::function<Result<std::string_view>()>;

// Large enough to make system calls rare, small enough to stay in the processor's cache.
inline constexpr size_t chunk_bytes = size_t{64} << 10;

}  // namespace hotline
