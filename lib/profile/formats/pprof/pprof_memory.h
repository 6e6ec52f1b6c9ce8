#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "profile/memory_snapshots.h"

// One snapshot of memory as a message. Times count from the profile's `start`, and holders are
// positions among the file's samples.
namespace hotline::pprof {

std::string encode_snapshot(uint64_t series, const MemorySeries::Snapshot& snapshot,
                            WallClock::time_point start, std::span<const uint32_t> sample_of_entry);

// Adds it to its series in `memory`.
Result<void> decode_snapshot(std::string_view message, WallClock::time_point start,
                             std::span<const std::optional<uint32_t>> entry_of_sample,
                             MemorySeriesMap& memory);

}  // namespace hotline::pprof
