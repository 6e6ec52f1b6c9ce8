// Where huge pages lie, and how their faults are found.
#pragma once

#include <cstdint>

#include "base/address.h"
#include "base/memory_map.h"

namespace hotline {

// A huge page takes the place of one page of 8-byte entries in the page table.
inline uint64_t huge_page_bytes() { return page_size() / sizeof(uint64_t) * page_size(); }

// One fault in so many is looked at for SideSample::Kind::BoundaryFault. Each look costs the thread
// a third as much as a fault of a small page does.
inline constexpr uint32_t faults_between_boundary_faults = 5;
// A thread that changes its CPU leaves its count behind.
inline constexpr uint32_t most_faults_between_boundary_faults =
    2 * faults_between_boundary_faults - 1;

// Wide enough for one of the faults that are looked at to fall there, if the pages are small.
inline uint64_t margin_of_a_boundary() {
  return (most_faults_between_boundary_faults + 1) * page_size();
}

inline bool is_near_huge_page_boundary(Address address) {
  const uint64_t margin = margin_of_a_boundary();
  return (address.value() + margin) % huge_page_bytes() < 2 * margin;
}

}  // namespace hotline
