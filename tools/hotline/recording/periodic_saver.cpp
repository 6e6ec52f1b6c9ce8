#include "tools/hotline/recording/periodic_saver.h"

#include <algorithm>

#include "tools/hotline/common/console.h"

namespace hotline {
namespace {

// Many jobs that are killed do not live to the end of their first interval.
constexpr Duration time_to_first_save = std::chrono::seconds(5);
// For the saves that growing memory brings forward.
constexpr uint64_t least_growth = uint64_t{64} << 20;
constexpr Duration least_time_between_saves = std::chrono::milliseconds(500);

}  // namespace

PeriodicSaver::PeriodicSaver(RecordingOutputs& outputs, Duration interval)
    : outputs_(outputs),
      interval_(interval),
      due_(interval > Duration() && outputs.has_regular_file()
               ? start_ + std::min(interval, time_to_first_save)
               : Timestamp::max()) {}

void PeriodicSaver::poll(const std::function<Profile()>& profile_so_far) {
  const Timestamp now = Clock::now();
  const bool has_grown = peak_bytes_ > saved_peak_bytes_ + saved_peak_bytes_ / 4 + least_growth &&
                         now - saved_ >= least_time_between_saves && due_ != Timestamp::max();
  if (now < due_ && !has_grown) return;
  if (saving_.valid() && saving_.wait_for(Duration()) != std::future_status::ready) return;
  finish();
  saved_ = now;
  saved_peak_bytes_ = peak_bytes_;
  if (now >= due_) due_ = std::max(now, due_ + std::min(interval_, 2 * (due_ - start_)));
  saving_ = std::async(std::launch::async, [this, profile = profile_so_far()]() mutable {
    return outputs_.rewrite_regular_files(std::exchange(profile, {}));
  });
}

void PeriodicSaver::finish() {
  const std::optional<Error> error = saving_.valid() ? saving_.get() : std::nullopt;
  if (!error || std::exchange(has_warned_, true)) return;
  print_advice({"the recording goes on, but is not saved: " + error->cause, error->fix});
}

}  // namespace hotline
