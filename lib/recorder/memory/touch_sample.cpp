#include "recorder/memory/touch_sample.h"

#include "base/memory_map.h"
#include "sampling/event.h"

namespace hotline {

uint64_t Holder::key() const { return stack->user_frames > 0 ? stack->user_hash : stack->hash; }

// A huge page takes the place of one page of 8-byte entries in the page table.
uint64_t huge_page_bytes() { return page_size() / sizeof(uint64_t) * page_size(); }

bool starts_huge_page(const Touch& touch) {
  return touch.address.value() % huge_page_bytes() < page_size();
}

uint64_t bytes_swept_before(const Touch& touch) {
  const bool is_spaced = touch.kind == Touch::Kind::SpacedFault;
  return (touch.dropped_before + 1) *
         (is_spaced ? SideSample::faults_between_spaced * page_size() : huge_page_bytes());
}

uint64_t most_bytes_filled_in(Duration time) {
  constexpr double bytes_per_second = 50e9;
  return static_cast<uint64_t>(bytes_per_second * seconds_in(time));
}

}  // namespace hotline
