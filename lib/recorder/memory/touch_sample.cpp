#include "recorder/memory/touch_sample.h"

#include "base/memory_map.h"
#include "sampling/event.h"

namespace hotline {

uint64_t Holder::key() const { return stack->user_frames > 0 ? stack->user_hash : stack->hash; }

bool starts_huge_page(const Touch& touch) {
  return touch.address.value() % huge_page_bytes() < page_size();
}

uint64_t bytes_swept_before(const Touch& spaced) {
  return (spaced.dropped_before + 1) * SideSample::faults_between_spaced * page_size();
}

}  // namespace hotline
