#include "recorder/task_shares.h"

#include <algorithm>

namespace hotline {

std::vector<std::pair<Event, CallStack>> TaskShares::divide(const Event& sleep,
                                                            const CallStack& calls) {
  const auto period = static_cast<uint64_t>(period_.count());
  const uint64_t periods = std::get<Sample>(sleep.what).weight / period;
  const size_t tasks = calls.awaiting_tasks.size();
  const size_t first = std::uniform_int_distribution<size_t>(0, tasks - 1)(random_);

  std::vector<std::pair<Event, CallStack>> shares;
  for (size_t turn = 0; turn < std::min(tasks, periods); ++turn) {
    const uint64_t share = periods / tasks + (turn < periods % tasks ? 1 : 0);
    CallStack stack{.frames = calls.frames, .truncated = calls.truncated};
    for (const SharedCall& call : calls.awaiting_tasks[(first + turn) % tasks]) {
      stack.frames.push_back({call});
    }
    shares.emplace_back(
        Event{sleep.time, sleep.pid, sleep.tid, Sample{.weight = share * period, .off_cpu = true}},
        std::move(stack));
  }
  return shares;
}

}  // namespace hotline
