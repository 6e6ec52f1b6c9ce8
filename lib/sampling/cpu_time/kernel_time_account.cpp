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
  totals_.push_back({updated_, spent});
  return growth;
}

// The time of the ticks that were just missed is spread over several finds. Given to the next
// alone, it would go to whichever line comes first after a stretch outside the kernel.
Duration KernelTimeAccount::take_for_find(Duration interval, Duration spent) {
  constexpr int finds_to_catch_up = 4;
  const Duration missed = spent - reported_ - earned_ - interval;
  earned_ += std::max(interval + missed / finds_to_catch_up, Duration());
  const Duration taken = take_up_to(reported_ + earned_);
  earned_ -= taken;
  return taken;
}

std::vector<KernelTimeAccount::Entry> KernelTimeAccount::take_spent_until(Timestamp moment) {
  std::vector<Entry> entries;
  for (; !totals_.empty() && totals_.front().when <= moment; totals_.pop_front()) {
    const Duration taken = take_up_to(totals_.front().time);
    if (taken > Duration()) entries.push_back({totals_.front().when, taken});
  }
  return entries;
}

std::vector<KernelTimeAccount::Entry> KernelTimeAccount::take_rest() {
  totals_.push_back({updated_, spent_ + period_ / 2});
  return take_spent_until(updated_);
}

Duration KernelTimeAccount::take_up_to(Duration spent) {
  const Duration taken = std::max(spent - reported_, Duration()) / period_ * period_;
  reported_ += taken;
  return taken;
}

double KernelTimeAccount::recent_share(Timestamp now) const {
  return share_ * std::exp(-seconds_in(std::max(now - updated_, Duration())) / seconds_remembered);
}

}  // namespace hotline
