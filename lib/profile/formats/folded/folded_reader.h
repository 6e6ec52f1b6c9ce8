#pragma once

#include "base/result.h"
#include "profile/formats/chunk_source.h"
#include "profile/formats/reader.h"

namespace hotline {

// Reads folded stacks as they stream by; memory follows the distinct stacks, not the text.
Result<LoadedProfile> read_folded(const ChunkSource& utf8, const ReadOptions& options,
                                  bool is_inflated);

}  // namespace hotline
