#pragma once

#include <string_view>

#include "profile/formats/chunk_source.h"

namespace hotline {

// Converts text from UTF-16, as PowerShell's `>` saves it, if its first chunk `head` shows that it
// is; passes other text through. Every chunk of `text` but the last must have an even size.
ChunkSource as_utf8(std::string_view head, ChunkSource text);

}  // namespace hotline
