#pragma once

#include <string>
#include <string_view>

#include "profile/formats/chunk_source.h"

namespace hotline {

inline bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b"); }

std::string gzip(std::string_view data);

// Inflates one or more gzip members. Every chunk but the last has `chunk_bytes`.
ChunkSource gunzip(ChunkSource compressed);

}  // namespace hotline
