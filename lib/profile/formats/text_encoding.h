#pragma once

#include <string_view>

#include "profile/formats/chunk_source.h"

namespace hotline {

// Converts `text` if its first chunk, `head`, starts with the byte order mark of UTF-16, as a file
// from PowerShell's `>` does. Other text passes through.
ChunkSource as_utf8(std::string_view head, ChunkSource text);

// Converts ISO-8859-1 to UTF-8.
ChunkSource from_latin1(ChunkSource text);

}  // namespace hotline
