#include "tests/replay/support/edits.h"

#include <algorithm>
#include <map>
#include <stdexcept>

#include <fmt/format.h>

#include "base/text.h"
#include "tests/replay/support/replay.h"

namespace hotline {
namespace {

bool is_cpu_sample(const Event& event) {
  return is<Sample>(event) && !std::get<Sample>(event.what).off_cpu;
}

// Replays the capture with each candidate on a thread of its own, so that the profile shows the
// stack of each, and nothing joins it to another thread's.
std::vector<Event> events_through(const Capture& capture, const EventFilter& is_candidate,
                                  const FramePatterns& patterns) {
  constexpr pid_t first_tid = 1'000'000;
  Capture apart = capture;
  for (pid_t tid = first_tid; Event & event : apart.events) {
    if (auto* sample = std::get_if<Sample>(&event.what)) {
      sample->off_cpu = !is_candidate(event);  // Which a replay leaves out.
      sample->weight = capture.period().count();
      event.tid = tid;
    }
    ++tid;
  }
  const Stacks matching = Stacks(replay(std::move(apart))).through(patterns);
  std::set<size_t> indices;
  for (const Stacks::Stack& stack : matching.all()) {
    if (stack.labels.tid >= first_tid) indices.insert(stack.labels.tid - first_tid);
  }
  if (indices.empty()) {
    throw std::runtime_error(fmt::format("no stack goes through {}", fmt::join(patterns, ", ")));
  }
  std::vector<Event> found;
  found.reserve(indices.size());
  for (const size_t index : indices) found.push_back(capture.events[index]);
  return found;
}

}  // namespace

std::vector<Event> samples_through(const Capture& capture, const FramePatterns& patterns) {
  return events_through(capture, is_cpu_sample, patterns);
}

std::vector<Event> snapshots_through(const Capture& capture, const FramePatterns& patterns) {
  return events_through(capture, is_snapshot, patterns);
}

double count_samples(const Capture& capture, const EventFilter& filter) {
  return static_cast<double>(std::ranges::count_if(capture.events, [&](const Event& event) {
    return is_cpu_sample(event) && (!filter || filter(event));
  }));
}

void insert(Capture& capture, Event event) {
  const auto place = std::ranges::upper_bound(capture.events, event.time, {}, &Event::time);
  capture.events.insert(place, std::move(event));
}

void lose(Capture& capture, const EventFilter& is_lost) {
  std::vector<Event> kept;
  for (Event& event : capture.events) {
    // Snapshots do not pass through the kernel's rings.
    if (!is_lost(event) || is_snapshot(event)) {
      kept.push_back(std::move(event));
      continue;
    }
    if (kept.empty() || !is<RecordsLost>(kept.back())) kept.push_back({.what = RecordsLost{}});
    kept.back().time = event.time;
    ++std::get<RecordsLost>(kept.back().what).count;
  }
  capture.events = std::move(kept);
}

void stall(Capture& capture, Timestamp from, Timestamp until) {
  for (Moment& moment : capture.moments) {
    if (from <= moment.time && moment.time < until) moment.recorder_runs = false;
  }
}

void delay_file(Capture& capture, std::string_view name, Timestamp time) {
  std::map<std::string, CapturedFile> delayed;
  for (Moment& moment : capture.moments) {
    if (moment.time >= time) {
      for (auto& [path, file] : delayed) file.modified = time;
      moment.files.merge(delayed);
      return;
    }
    std::erase_if(moment.files, [&](const auto& entry) {
      if (!contains(entry.first, name)) return false;
      delayed[entry.first] = entry.second;
      return true;
    });
  }
}

}  // namespace hotline
