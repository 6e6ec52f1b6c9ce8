#include "report/source/sampled_loops.h"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <tuple>

#include "base/text.h"
#include "profile/activity/activity.h"
#include "profile/known_libraries.h"

namespace hotline {
namespace {

// The C library's functions of mathematics, Intel's and AMD's, and Julia's own.
bool is_math_function(const Frame& frame) {
  constexpr auto modules = std::to_array<std::string_view>(
      {"libm.so", "libm-2.", "libimf", "libalm", "libamdlibm", "libopenlibm"});
  return starts_with_any(frame.module, modules) || contains(frame.file, "julia/base/special/");
}

// Where a stack is, seen from the user's innermost frame.
struct BelowUser {
  StackId user = StackId::Empty;  // The part that ends in that frame.
  bool is_in_call = false;
  bool is_in_math = false;
};

std::vector<BelowUser> places_below_user(const Profile& profile) {
  std::vector<BelowUser> places(profile.stack_count());
  for (size_t id = 1; id < places.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    const Frame& frame = profile.frame(profile.leaf_of(stack));
    BelowUser& place = places[id];
    place = frame.mine ? BelowUser{stack} : places[static_cast<size_t>(profile.caller_of(stack))];
    if (frame.mine || place.user == StackId::Empty) continue;
    place.is_in_call |= !frame.inlined;
    place.is_in_math |= place.is_in_call && is_math_function(frame);
  }
  return places;
}

// The name of the function whose machine code holds the stack's innermost frame.
std::string_view compiled_function_of(const Profile& profile, StackId stack) {
  while (profile.frame(profile.leaf_of(stack)).inlined &&
         profile.caller_of(stack) != StackId::Empty) {
    stack = profile.caller_of(stack);
  }
  return profile.frame(profile.leaf_of(stack)).name;
}

// Compilers leave some instructions without a line, and put the jump back on the line that closes
// the loop. Neither tells the reader anything.
bool is_poor_place(const Profile& profile, const Frame& frame) {
  if (frame.line == 0) return true;
  const auto file = profile.sources.find(frame.file);
  if (file == profile.sources.end() || !file->second.contains(frame.line)) return false;
  const std::string_view text = trim(file->second.at(frame.line));
  return text == "}" || text == "end" || text == "end do" || text == "enddo";
}

struct LineTime {
  double weight = 0;
  double math_weight = 0;
  double call_weight = 0;
};
// By compiled function and line.
using LineTimes = std::map<std::pair<std::string_view, FrameId>, LineTime>;

// Of the lines that the recorder counts; see recorder/loops/hot_loops.h.
LineTimes times_of_loop_lines(const Profile& profile) {
  std::vector<bool> has_loops;
  for (const Frame& frame : profile.frames())
    has_loops.push_back(profile.loops.find(frame) != nullptr);
  const std::vector<BelowUser> places = places_below_user(profile);
  const Activities activities(profile);
  LineTimes times;
  const auto add = [&](const BelowUser& place, double weight) {
    if (place.user == StackId::Empty) return;
    const FrameId line = profile.leaf_of(place.user);
    if (!has_loops[static_cast<size_t>(line)]) return;
    LineTime& time = times[{compiled_function_of(profile, place.user), line}];
    time.weight += weight;
    if (place.is_in_call) (place.is_in_math ? time.math_weight : time.call_weight) += weight;
  };
  for (const Profile::Entry& entry : profile.entries()) {
    if (activities[entry.stack] != Activity::Native) continue;
    const BelowUser& place = places[static_cast<size_t>(entry.stack)];
    add(place, entry.cost.weight);
    if (place.user == StackId::Empty || place.is_in_call) add({entry.stack}, entry.cost.weight);
  }
  return times;
}

}  // namespace

std::vector<SampledLoop> sampled_loops_of(const Profile& profile) {
  if (profile.loops.lines().empty()) return {};
  struct Tally {
    SampledLoop loop;
    double line_weight = 0;
  };
  std::map<std::tuple<std::string_view, bool, LoopMix>, Tally> tallies;
  for (const auto& [key, time] : times_of_loop_lines(profile)) {
    const auto& [function, id] = key;
    const Frame& frame = profile.frame(id);
    const LoopTable::Line& line = *profile.loops.find(frame);
    for (const auto& [mix, samples] : line.loops) {
      const double share = samples / line.samples;
      auto& [loop, line_weight] = tallies[{function, frame.mine, mix}];
      const double claim = is_poor_place(profile, frame) ? 0 : share * time.weight;
      if (claim >= line_weight) {
        line_weight = claim;
        loop.mix = mix;
        loop.line = id;
        loop.line_share = share;
      }
      loop.weight += share * time.weight;
      if (mix.calls == 0) continue;
      loop.math_weight += share * time.math_weight;
      loop.call_weight += share * time.call_weight;
    }
  }
  std::vector<SampledLoop> loops;
  loops.reserve(tallies.size());
  for (const auto& [key, tally] : tallies) loops.push_back(tally.loop);
  std::ranges::stable_sort(loops, std::greater(), &SampledLoop::weight);
  return loops;
}

}  // namespace hotline
