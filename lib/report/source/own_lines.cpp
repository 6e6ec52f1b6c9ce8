#include "report/source/own_lines.h"

#include <algorithm>
#include <cctype>
#include <map>

#include <fmt/core.h>

#include "base/text.h"
#include "report/outline.h"
#include "report/source/source_lines.h"

namespace hotline {
namespace {

using WeightByText = std::map<std::string_view, double>;

struct CallsOfLine {
  double weight = 0;
  std::map<std::string_view, WeightByText> leaves_by_callee;
};

LibraryCall summarise_call(std::string_view callee, const WeightByText& leaves) {
  const auto hottest = std::ranges::max_element(leaves, {}, &WeightByText::value_type::second);
  LibraryCall call{std::string(callee), 0, std::string(hottest->first), hottest->second};
  for (const auto& [leaf, weight] : leaves) call.weight += weight;
  return call;
}

bool has_call_of(std::string_view text, std::string_view word) {
  const auto is_letter_at = [&](size_t at) {
    return at < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
  };
  for (size_t at = text.find(word); !word.empty() && at != std::string_view::npos;
       at = text.find(word, at + 1)) {
    if (!is_letter_at(at - 1) && text.substr(at + word.size()).starts_with('(')) return true;
  }
  return false;
}

// Libraries put decorators and dispatchers in front of their functions. So of the first few calls
// from a line, the one that the line names is what the user called. Failing that, the first that
// has not the name of a go-between.
FrameId called_function(const Profile& profile, const Frame& line,
                        std::span<const FrameId> callees) {
  constexpr size_t most_go_betweens = 6;
  callees = callees.first(std::min(callees.size(), most_go_betweens + 1));
  const auto name_of = [&](FrameId id) {
    const std::string_view name = profile.frame(id).name;
    return name.substr(name.find_last_of(".:") + 1);
  };
  std::string_view text;
  if (const auto file = profile.sources.find(line.file); file != profile.sources.end()) {
    if (const auto found = file->second.find(line.line); found != file->second.end())
      text = found->second;
  }
  auto called =
      std::ranges::find_if(callees, [&](FrameId id) { return has_call_of(text, name_of(id)); });
  if (called != callees.end()) return *called;
  called = std::ranges::find_if(callees, [&](FrameId id) {
    const std::string_view name = name_of(id);
    return profile.frame(id).kind != FrameKind::Marker && !contains(name, "wrap") &&
           !contains(name, "vectorcall") && name != "inner";
  });
  return called != callees.end() ? *called : callees.back();
}

}  // namespace

std::vector<OwnLine> own_lines_of(const Profile& profile) {
  std::vector<std::string> functions;
  functions.reserve(profile.frames().size());
  for (const Frame& frame : profile.frames()) functions.push_back(frame_text(function_of(frame)));
  const auto function = [&](FrameId id) -> std::string_view {
    return functions[static_cast<size_t>(id)];
  };
  const auto is_mine = [&](FrameId id) { return profile.frame(id).mine; };
  const auto is_meanwhile = [&](FrameId id) {
    return is_marker(profile.frame(id), markers::meanwhile);
  };
  const SameText same_text(profile);

  std::map<FrameId, CallsOfLine> tallies;
  for (const Profile::Entry& entry : profile.entries()) {
    const std::vector<FrameId> frames = profile.frames_of(entry.stack);
    const auto line = std::ranges::find_if(frames.rbegin(), frames.rend(), is_mine);
    if (line == frames.rend()) continue;
    CallsOfLine& tally = tallies[same_text(*line)];
    tally.weight += entry.cost.weight;
    if (line == frames.rbegin()) continue;
    const auto marker = std::find_if(line.base(), frames.end(), is_meanwhile);
    const FrameId callee = marker != frames.end() ? *marker
                                                  : called_function(profile, profile.frame(*line),
                                                                    {line.base(), frames.end()});
    tally.leaves_by_callee[function(callee)][function(frames.back())] += entry.cost.weight;
  }

  std::vector<OwnLine> lines;
  for (const auto& [frame, tally] : tallies) {
    OwnLine& line = lines.emplace_back(OwnLine{frame, tally.weight});
    for (const auto& [callee, leaves] : tally.leaves_by_callee) {
      line.calls.push_back(summarise_call(callee, leaves));
    }
    std::ranges::sort(line.calls, {}, [](const LibraryCall& call) {
      return std::pair(-call.weight, std::string_view(call.callee));
    });
  }
  std::ranges::sort(lines, {},
                    [](const OwnLine& line) { return std::pair(-line.weight, line.frame); });
  return lines;
}

std::string library_call_text(const Profile& profile, const LibraryCall& call) {
  constexpr double worth_naming = 0.25;
  std::string text = percent(share_of(profile, call.weight));
  text += call.is_meanwhile() ? " [meanwhile] in other threads or processes" : " in " + call.callee;
  const bool says_more =
      call.hottest != call.callee && call.hottest != markers::unknown_python_caller;
  if (says_more && call.hottest_weight >= worth_naming * call.weight) {
    text +=
        fmt::format(", {} of it in {}", percent(call.hottest_weight / call.weight), call.hottest);
  }
  return text;
}

std::string own_lines_text(const Profile& profile, size_t limit, const TextStyle& style) {
  constexpr double least_share = 0.01;
  constexpr double least_share_of_line = 0.2;
  SourceLines sources(profile);
  std::vector<OwnLine> lines = own_lines_of(profile);
  lines.resize(std::min(lines.size(), limit));
  std::string text;
  for (const OwnLine& line : lines) {
    if (share_of(profile, line.weight) < least_share) break;
    const Frame& frame = profile.frame(line.frame);
    text += fmt::format("{}  {}\n", style.share(share_of(profile, line.weight)),
                        sources.quote(frame, style));
    for (const LibraryCall& call : line.calls) {
      const double least = call.is_meanwhile() ? least_share : least_share_of_line;
      if (call.weight < least * line.weight) continue;
      text +=
          fmt::format("{:10}{}\n", "", style.paint(Tone::Faint, library_call_text(profile, call)));
    }
  }
  return text;
}

}  // namespace hotline
