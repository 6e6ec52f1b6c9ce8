#include "profile/loops.h"

#include <algorithm>

namespace hotline {

void LoopTable::add(const PlaceView& place, double samples, std::span<const Loop> loops) {
  auto found = lines_.find(place);
  if (found == lines_.end()) {
    if (lines_.size() == most_lines) drop_lightest_lines();
    found = lines_.emplace(Place(place), Line()).first;
  }
  Line& line = found->second;
  line.samples += samples;
  for (const Loop& loop : loops) {
    auto same = std::ranges::find(line.loops, loop.mix, &Loop::mix);
    if (same == line.loops.end()) same = line.loops.insert(same, {loop.mix});
    same->samples += loop.samples;
    for (; same != line.loops.begin() && same[-1].samples < same->samples; --same) {
      std::iter_swap(same - 1, same);
    }
    if (line.loops.size() > most_loops_of_a_line) line.loops.pop_back();
  }
}

void LoopTable::drop_lightest_lines() {
  std::vector<decltype(lines_)::iterator> all;
  all.reserve(lines_.size());
  for (auto each = lines_.begin(); each != lines_.end(); ++each) all.push_back(each);
  std::ranges::sort(all, {}, [](const auto& each) { return each->second.samples; });
  for (const auto& each : std::span(all).first(all.size() / 4)) lines_.erase(each);
}

void LoopTable::merge(const LoopTable& other) {
  has_unmeasured_code |= other.has_unmeasured_code;
  for (const auto& [place, line] : other.lines_) add(place, line.samples, line.loops);
}

LoopTable LoopTable::restricted_to(std::span<const Frame> frames) const {
  LoopTable part;
  part.has_unmeasured_code = has_unmeasured_code;
  for (const Frame& frame : frames) {
    if (const auto found = lines_.find(place_of(frame)); found != lines_.end()) {
      part.lines_.insert(*found);
    }
  }
  return part;
}

const LoopTable::Line* LoopTable::find(const Frame& frame) const {
  const auto found = lines_.find(place_of(frame));
  return found != lines_.end() ? &found->second : nullptr;
}

}  // namespace hotline
