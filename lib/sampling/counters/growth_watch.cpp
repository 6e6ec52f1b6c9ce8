#include "sampling/counters/growth_watch.h"

#include <algorithm>

#include "sampling/event.h"

namespace hotline {
namespace {

// In pages. The kernel's count of resident ones is off by less.
constexpr uint64_t least_change = 256;
// Whatever takes the place of a larger one gets enough spaced samples of its own.
constexpr uint64_t largest_temporary = uint64_t{16} * SideSample::faults_between_spaced;
// Growth that takes more faults for each MB goes unnoticed.
constexpr uint64_t faults_until_the_end = 8 * largest_temporary;

}  // namespace

void GrowthWatch::add_count(uint64_t faults, uint64_t resident_pages) {
  const uint64_t if_all_were_kept = resident_ + returned_ + (faults - std::min(faults, faults_));
  // A huge page takes only one fault, so it would cancel what has been returned before it.
  if (returned_ < least_change) {
    returned_ = if_all_were_kept - std::min(if_all_were_kept, resident_pages);
  }
  faults_ = faults;
  resident_ = resident_pages;
  if (resident_ + largest_temporary < height_) {
    height_ = resident_;
    returned_ = 0;
  }
  if (resident_ < height_ + least_change) return;
  height_ = resident_;
  if (returned_ < least_change) return;
  returned_ = 0;
  faults_at_the_end_ = faults_ + faults_until_the_end;
}

}  // namespace hotline
