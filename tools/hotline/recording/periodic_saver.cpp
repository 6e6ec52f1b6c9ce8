#include "tools/hotline/recording/periodic_saver.h"

#include <algorithm>

#include "tools/hotline/common/console.h"

namespace hotline {
namespace {

// Many jobs that are killed do not live to the end of their first interval.
constexpr Duration time_to_first_save = std::chrono::seconds(5);

}  // namespace

PeriodicSaver::PeriodicSaver(RecordingOutputs& outputs, Duration interval)
    : outputs_(outputs),
      interval_(interval),
      due_(interval > Duration() && outputs.has_regular_file()
               ? start_ + std::min(interval, time_to_first_save)
               : Timestamp::max()) {}

void PeriodicSaver::poll(const std::function<Profile()>& profile_so_far) {
  const Timestamp now = Clock::now();
  if (now < due_) return;
  if (saving_.valid() && saving_.wait_for(Duration()) != std::future_status::ready) return;
  finish();
  due_ = std::max(now, due_ + std::min(interval_, 2 * (due_ - start_)));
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
