#include "sampling/counters/fault_storm.h"

#include <algorithm>
#include <utility>

#include "sampling/event.h"

namespace hotline {
namespace {

// More than a thread can fill in huge pages.
constexpr double least_faults_per_second = 32'000;
// Arrays in huge pages have small ones at their ends, enough for two spaced samples between one
// array and the next. A series of such arrays never reaches this strength. After a long storm, the
// first sample of the next one does.
constexpr int least_strength = 5;
constexpr int greatest_strength = 2 * (least_strength - 1);
// With more, the faults are in a system call or on another CPU.
constexpr uint64_t most_unsampled_faults = uint64_t{3} * SideSample::faults_between_spaced;

}  // namespace

void FaultStorm::add_spaced_sample(ThreadId thread) {
  if (!watched_ || watched_->tid != thread.tid) last_count_.reset();
  watched_ = thread;
  unsampled_faults_ = 0;
  strength_ = std::min(strength_ + 1, greatest_strength);
}

void FaultStorm::add_count(uint64_t faults, Timestamp now) {
  const std::optional<Count> before = std::exchange(last_count_, Count{faults, now});
  if (!before) return;
  const uint64_t growth = faults - std::min(faults, before->faults);
  const bool is_lull =
      static_cast<double>(growth) < least_faults_per_second * seconds_in(now - before->time);
  if (is_lull || unsampled_faults_ > most_unsampled_faults) {
    watched_.reset();
    strength_ /= 2;
  }
  unsampled_faults_ += growth;
}

bool FaultStorm::is_raging() const { return watched_ && strength_ >= least_strength; }

}  // namespace hotline
