#include "sampling/drain/sample_signals.h"

#include <chrono>

namespace hotline {
namespace {

// For each counter. Turning it on and off takes under 2 us, so that uses at most 1% of a CPU.
constexpr Duration shortest_time_on = std::chrono::microseconds(200);

}  // namespace

bool SampleSignals::request(bool wanted) {
  const Timestamp now = Clock::now();
  // New counters start without signals, so only turning them on must be repeated.
  if (!wanted && (!are_on_ || now < stay_on_until_)) return false;
  are_on_ = wanted;
  const size_t changed = threads_.signal_samples(wanted);
  if (!wanted || changed == 0) return false;
  stay_on_until_ = now + static_cast<int64_t>(changed) * shortest_time_on;
  return true;
}

}  // namespace hotline
