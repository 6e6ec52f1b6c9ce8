#include "tests/replay/support/scene.h"

#include <algorithm>
#include <utility>

#include "tests/replay/support/edits.h"

namespace hotline {

Scene::Scene(Capture capture) : capture_(std::move(capture)), now_(capture_.moments.back().time) {
  std::erase_if(capture_.events,
                [](const Event& event) { return is<Sample>(event) || is<ThreadExited>(event); });
  for (Moment& moment : capture_.moments) {
    moment.processes.merge(processes_);
    for (const auto& [pid, process] : moment.processes) {
      processes_[pid] = {process.execs, process.entries, process.links};
    }
  }
}

Scene& Scene::play(Duration length, const std::vector<Event>& threads) {
  constexpr Duration time_between_moments = std::chrono::milliseconds(10);
  const Duration period = capture_.period();
  for (const Timestamp end = now_ + length; now_ < end;) {
    const bool follows_moment = now_ == capture_.moments.back().time;
    now_ += period;
    for (Event event : threads) {
      if (is_snapshot(event) && !follows_moment) continue;
      if (!is_snapshot(event)) std::get<Sample>(event.what).weight = period.count();
      add(std::move(event));
    }
    if (now_ - capture_.moments.back().time >= time_between_moments) add_moment();
  }
  return *this;
}

Scene& Scene::skip(Duration length) {
  Duration step = std::chrono::milliseconds(10);
  for (const Timestamp end = now_ + length; now_ < end; step *= 2) {
    now_ = std::min(now_ + step, end);
    add_moment();
  }
  return *this;
}

Scene& Scene::add(Event event) {
  if (is<ThreadExited>(event) && event.tid == event.pid) processes_.erase(event.pid);
  event.time = now_;
  capture_.events.push_back(std::move(event));
  return *this;
}

void Scene::add_moment() {
  capture_.moments.push_back({.time = now_, .events_until = now_, .processes = processes_});
}

Capture Scene::capture() const {
  Scene ended = *this;
  ended.now_ += capture_.period();
  ended.add_moment();
  return std::move(ended.capture_);
}

}  // namespace hotline
