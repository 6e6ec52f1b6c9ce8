#include "sampling/counters/fault_storm.h"

#include <algorithm>
#include <utility>

#include "sampling/event.h"
#include "sampling/huge_pages.h"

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
// A growing process must find the counters on when it gets its CPU back.
constexpr Duration longest_wait_for_a_turn = std::chrono::milliseconds(50);

uint64_t growth_of(uint64_t before, uint64_t after) { return after - std::min(after, before); }

// A loop over arrays of a few huge pages can fault as fast as a storm, at the arrays' ends. But its
// memory grows by more than a page for each fault.
bool has_got_huge_page(const FaultStorm::Count& before, const FaultStorm::Count& after) {
  const uint64_t most_of_a_huge_page = huge_page_bytes() / page_size() * 3 / 4;
  return growth_of(before.resident_pages, after.resident_pages) >=
         growth_of(before.faults_of_process, after.faults_of_process) + most_of_a_huge_page;
}

}  // namespace

void FaultStorm::add_spaced_sample(ThreadId thread) {
  if (!watched_ || watched_->tid != thread.tid) last_count_.reset();
  watched_ = thread;
  unsampled_faults_ = 0;
  strength_ = std::min(strength_ + 1, greatest_strength);
}

void FaultStorm::add_count(const Count& count) {
  if (!watched_) return;
  GrowthWatch& growth_of_process = growths_.get(
      watched_->pid, [&] { return GrowthWatch(count.faults_of_process, count.resident_pages); });
  growth_of_process.add_count(count.faults_of_process, count.resident_pages);
  counted_ = count.time;
  if (growth_of_process.grows_amid_temporaries())
    grows_until_ = count.time + longest_wait_for_a_turn;

  const std::optional<Count> before = std::exchange(last_count_, count);
  if (!before) return;
  if (has_got_huge_page(*before, count)) strength_ = 0;
  const uint64_t growth = growth_of(before->faults, count.faults);
  const bool is_lull =
      static_cast<double>(growth) < least_faults_per_second * seconds_in(count.time - before->time);
  if (is_lull || unsampled_faults_ > most_unsampled_faults) {
    watched_.reset();
    strength_ /= 2;
  }
  unsampled_faults_ += growth;
}

bool FaultStorm::is_raging() const { return watched_ && strength_ >= least_strength; }

}  // namespace hotline
