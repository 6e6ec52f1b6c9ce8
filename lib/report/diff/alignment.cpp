#include "report/diff/alignment.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "profile/operations/rewrite.h"
#include "report/diff/line_matching.h"
#include "report/diff/renaming.h"
#include "report/text_style.h"

namespace hotline {
namespace {

// How many lines a recording keeps on either side of a sampled one.
constexpr uint32_t recorded_context = 2;
// A smaller share that is not lined up is not worth a note.
constexpr double worth_a_note = 0.1;

// One function in one run.
struct SampledFunction {
  std::set<uint32_t> lines;
  uint32_t first_line = 0;
  const SourceText* source = nullptr;  // Of its file.

  std::vector<RecordedLine> recorded_lines() const {
    std::set<uint32_t> numbers;
    for (const uint32_t line : lines) {
      auto near = source->lower_bound(line - std::min(line, recorded_context));
      for (; near != source->end() && near->first <= uint64_t{line} + recorded_context; ++near) {
        numbers.insert(near->first);
      }
    }
    std::vector<RecordedLine> recorded;
    recorded.reserve(numbers.size());
    for (const uint32_t number : numbers) {
      recorded.push_back({number, trim(source->at(number)), lines.contains(number)});
    }
    return recorded;
  }
};

using FunctionName = std::pair<std::string, std::string>;  // Its file, and its own.

std::map<FunctionName, SampledFunction> functions_in(const Profile& profile,
                                                     const Renaming* renaming) {
  std::map<FunctionName, SampledFunction> functions;
  for (const Frame& frame : profile.frames()) {
    if (!frame.shows_line()) continue;
    const std::string file = renaming != nullptr ? renaming->applied_to(frame).file : frame.file;
    SampledFunction& function = functions[{file, frame.name}];
    function.lines.insert(frame.line);
    function.first_line = frame.function_line;
    const auto source = profile.sources.find(frame.file);
    if (source != profile.sources.end()) function.source = &source->second;
  }
  return functions;
}

// Without their text, lines are taken to have moved with the start of their function.
std::map<uint32_t, uint32_t> lines_after_edit(const SampledFunction& before,
                                              const SampledFunction& after) {
  if (before.source != nullptr && after.source != nullptr) {
    return match_lines(before.recorded_lines(), after.recorded_lines());
  }
  const bool has_starts = before.first_line != 0 && after.first_line != 0;
  std::map<uint32_t, uint32_t> moved;
  for (const uint32_t line : before.lines) {
    moved[line] = has_starts && line >= before.first_line
                      ? line - before.first_line + after.first_line
                      : line;
  }
  return moved;
}

class LineAligner {
 public:
  LineAligner(const Profile& before, const Profile& after, const Renaming& renaming)
      : before_(before), after_(after), renaming_(renaming) {
    const auto later = functions_in(after, nullptr);
    for (const auto& [name, function] : functions_in(before, &renaming)) {
      const auto same = later.find(name);
      if (same != later.end()) new_lines_[name] = lines_after_edit(function, same->second);
    }
  }

  Profile run() && {
    Profile aligned = replace_frames(
        before_, [this](FrameId id) { return std::vector{align(before_.frame(id))}; });
    aligned.sources = after_.sources;
    aligned.sources.merge(sources_);
    return aligned;
  }

 private:
  Frame align(const Frame& original) {
    Frame frame = renaming_.applied_to(original);
    if (!frame.shows_line()) return frame;
    const std::map<uint32_t, uint32_t>& moved = new_lines_[{frame.file, frame.name}];
    if (const auto found = moved.find(frame.line); found != moved.end()) {
      frame.line = found->second;
      return frame;
    }
    const auto source = before_.sources.find(original.file);
    if (source == before_.sources.end()) return frame;
    // Under the new name, it would be shown with the text that now has its number.
    if (after_.sources.contains(frame.file)) frame.file = "old " + original.file;
    sources_.try_emplace(frame.file, source->second);
    return frame;
  }

  const Profile& before_;
  const Profile& after_;
  const Renaming& renaming_;
  std::map<FunctionName, std::map<uint32_t, uint32_t>> new_lines_;
  decltype(Profile::sources) sources_;  // Of the lines that are gone.
};

// The share of the samples that pass through a frame of the user's which fits.
double own_share(const Profile& profile, const std::function<bool(const Frame&)>& fits) {
  const std::vector<bool> through =
      stacks_through(profile, [&](const Frame& frame) { return frame.mine && fits(frame); });
  double weight = 0;
  for (const Profile::Entry& entry : profile.entries()) {
    if (through[static_cast<size_t>(entry.stack)]) weight += entry.cost.weight;
  }
  return share_of(profile, weight);
}

std::vector<Advice> advice_on_files(const Profile& renamed, const Profile& after) {
  const auto place_of = [](const Frame& frame) { return function_of(frame).module; };
  std::set<std::string> places;
  for (const Frame& frame : after.frames()) places.insert(place_of(frame));
  std::string missing;
  const double lost = 1 - own_share(renamed, [&](const Frame& frame) {
                        if (places.contains(place_of(frame))) return true;
                        missing = place_of(frame);
                        return false;
                      });
  if (missing.empty() || lost < 1 - worth_a_note) return {};
  return {{fmt::format("the runs cannot be lined up: nothing in the second is like {}", missing),
           "If it has only been renamed, add --source OLD=NEW."}};
}

std::vector<Advice> advice_on_lines(const Profile& aligned, const Profile& before,
                                    const Profile& after) {
  const auto later = functions_in(after, nullptr);
  const double doubtful = own_share(aligned, [&](const Frame& frame) {
    const auto function = later.find({frame.file, frame.name});
    return function != later.end() && !function->second.lines.contains(frame.line) &&
           (function->second.source == nullptr || before.sources.empty());
  });
  if (doubtful < worth_a_note) return {};
  return {
      {fmt::format("lines may have moved, and cannot be lined up without their source text: {} of "
                   "the first run is at lines that the second lacks",
                   percent(doubtful)),
       "Compare .pb.gz recordings that were made without --no-source, or add --no-lines."}};
}

}  // namespace

AlignedProfile aligned_with(const Profile& before, const Profile& after, bool with_lines) {
  const Renaming renaming(before, after);
  AlignedProfile result{replace_frames(
      before, [&](FrameId id) { return std::vector{renaming.applied_to(before.frame(id))}; })};
  result.advice = advice_on_files(result.profile, after);
  if (!with_lines) return result;
  result.profile = LineAligner(before, after, renaming).run();
  if (result.advice.empty()) result.advice = advice_on_lines(result.profile, before, after);
  return result;
}

}  // namespace hotline
