#pragma once

#include "base/result.h"
#include "profile/gzip.h"
#include "profile/reader.h"

namespace hotline {

// Reads folded stacks as they stream by; memory follows the distinct stacks, not the text.
Result<LoadedProfile> read_folded(const ChunkSource& utf8, const ReadOptions& options);

}  // namespace hotline
