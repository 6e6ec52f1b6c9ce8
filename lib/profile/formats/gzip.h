#pragma once

#include <string>
#include <string_view>

#include "profile/formats/chunk_source.h"

namespace hotline {

inline bool is_gzip(std::string_view head) { return head.starts_with("\x1f\x8b"); }

std::string gzip(std::string_view data);
// The same for data that is too large to hold in memory at once. An empty chunk ends it.
std::string gzip_chunks(const std::function<std::string_view()>& next_chunk);

// Inflates one or more gzip members. Every chunk but the last has `chunk_bytes`.
ChunkSource gunzip(ChunkSource compressed);

}  // namespace hotline
