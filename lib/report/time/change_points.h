#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

namespace hotline {

// The samples of some stretch of time, by what they were doing.
using SampleCounts = std::map<uint32_t, double>;

// Divides a series of equal intervals into stretches that clearly differ in their counts, and
// returns the index at which each begins. None is shorter than `shortest` intervals. Steps that
// take turns, as in a loop, make one stretch.
std::vector<size_t> find_change_points(std::span<const SampleCounts> intervals, size_t shortest);

}  // namespace hotline
