#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace hotline {

// Yields the next piece of a stream, valid until the next call; an empty one at the end.
using ChunkSource = std::function<Result<std::string_view>()>;

// Large enough to make system calls rare, small enough to stay in the processor's cache.
inline constexpr size_t chunk_bytes = size_t{64} << 10;

inline bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b"); }

std::string gzip(std::string_view data);

// Inflates one or more gzip members. Every chunk but the last has `chunk_bytes`.
ChunkSource gunzip(ChunkSource compressed);

}  // namespace hotline
