#include "sampling/cpu_time/kernel_time_account.h"

#include <algorithm>
#include <cmath>

namespace hotline {
namespace {

constexpr double seconds_remembered = 0.5;

}  // namespace

Duration KernelTimeAccount::update(Duration spent, Timestamp now) {
  if (spent <= spent_) return {};
  const Duration growth = spent - spent_;
  spent_ = spent;
  share_ = recent_share(now) + seconds_in(growth) / seconds_remembered;
  updated_ = std::max(updated_, now);
  if (!waiting_since_ && spent_ - reported_ >= period_) waiting_since_ = now;
  return growth;
}

// The time of the ticks that were missed is spread over several finds. Given to the next alone, it
// would go to whichever line comes first after a stretch outside the kernel.
Duration KernelTimeAccount::take_for_tick(Duration tick, Duration spent, Timestamp now) {
  constexpr int finds_to_catch_up = 4;
  const Duration missed = spent - reported_ - earned_ - tick;
  earned_ += std::max(tick + missed / finds_to_catch_up, Duration());
  const Duration taken = take_up_to(reported_ + earned_, now);
  earned_ -= taken;
  return taken;
}

Duration KernelTimeAccount::take_up_to(Duration spent, Timestamp now) {
  const Duration taken = std::max(spent - reported_, Duration()) / period_ * period_;
  reported_ += taken;
  waiting_since_ = spent_ - reported_ >= period_ ? std::optional(now) : std::nullopt;
  return taken;
}

Duration KernelTimeAccount::take_overdue(Duration patience, Timestamp now) {
  // A thread that gets little of a CPU is found less often, so it may wait for longer.
  const bool is_overdue = waiting_since_ && now - *waiting_since_ > patience &&
                          (now - updated_ > patience || spent_ - reported_ > patience / 2);
  return is_overdue ? take_up_to(spent_, now) : Duration();
}

double KernelTimeAccount::recent_share(Timestamp now) const {
  return share_ * std::exp(-seconds_in(std::max(now - updated_, Duration())) / seconds_remembered);
}

}  // namespace hotline
