#include "report/threads/dump.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "base/text.h"
#include "profile/loading/wall_time.h"
#include "report/source/source_lines.h"

namespace hotline {
namespace {

// Threads that are at the same place.
struct Crowd {
  std::vector<FrameId> frames;  // Those that all of them have, from the root.
  bool goes_deeper = false;     // Some have further frames.
  bool has_user_code = false;
  std::vector<const Labels*> threads;
  size_t asleep = 0;
};

// Threads that poll in a library are each in another of its functions, so a place ends with the
// call that leaves the user's code.
std::string place_of(const Profile& dump, std::span<const FrameId> frames) {
  const auto last_mine = std::ranges::find_if(frames.rbegin(), frames.rend(),
                                              [&](FrameId id) { return dump.frame(id).mine; });
  const size_t own = frames.rend() - last_mine;
  std::string place;
  for (size_t i = 0; i < frames.size() && (own == 0 || i <= own); ++i) {
    const Frame& frame = dump.frame(frames[i]);
    if (frame.kind == FrameKind::Kernel || is_marker(frame, markers::kernel)) break;
    place += frame_text(i < own ? frame : function_of(frame)) + ';';
  }
  return place;
}

std::vector<Crowd> crowds_in(const Profile& dump) {
  std::map<std::string, Crowd> by_place;
  for (const Profile::Entry& entry : dump.entries()) {
    const bool sleeps = is_asleep(dump, entry.stack);
    const std::vector<FrameId> frames =
        dump.frames_of(sleeps ? dump.caller_of(entry.stack) : entry.stack);
    Crowd& crowd = by_place[place_of(dump, frames)];
    if (crowd.threads.empty()) crowd.frames = frames;
    const auto text = [&](FrameId id) { return frame_text(dump.frame(id)); };
    const auto [ours, theirs] = std::ranges::mismatch(crowd.frames, frames, {}, text, text);
    crowd.goes_deeper |= ours != crowd.frames.end() || theirs != frames.end();
    crowd.frames.erase(ours, crowd.frames.end());
    crowd.has_user_code =
        std::ranges::any_of(frames, [&](FrameId id) { return dump.frame(id).mine; });
    crowd.threads.push_back(&dump.labels(entry.labels));
    crowd.asleep += sleeps ? 1 : 0;
  }
  std::vector<Crowd> crowds;
  crowds.reserve(by_place.size());
  for (Crowd& crowd : by_place | std::views::values) crowds.push_back(std::move(crowd));
  std::ranges::sort(crowds, {}, [](const Crowd& crowd) {
    // A thread that waits for the others to end says the least.
    const Labels& first = *crowd.threads.front();
    return std::tuple(!crowd.has_user_code, crowd.threads.size(), crowd.asleep,
                      first.tid == first.pid, first.pid, first.tid, &first);
  });
  return crowds;
}

// "rank 3" or "ranks 0-2, 4". Empty if none has a value.
template <class ValueOf>
std::string listed(std::span<const Labels* const> threads, std::string_view noun,
                   ValueOf value_of) {
  std::set<std::string> values;
  for (const Labels* labels : threads) values.insert(value_of(*labels));
  values.erase("");
  if (values.empty()) return {};
  return fmt::format("{}{} {}", noun, values.size() == 1 ? "" : "s",
                     ranges_text(std::vector(values.begin(), values.end())));
}

std::string title_of(const Crowd& crowd, bool has_several_hosts) {
  const auto count = static_cast<double>(crowd.threads.size());
  std::string state = crowd.asleep == 0 ? "running" : "asleep";
  if (crowd.asleep > 0 && crowd.asleep < crowd.threads.size()) {
    state =
        fmt::format("{} running and {} asleep", crowd.threads.size() - crowd.asleep, crowd.asleep);
  }
  std::vector<std::string> parts = {
      listed(crowd.threads, "rank", [](const Labels& each) { return each.rank; }),
      listed(crowd.threads, "name",
             [](const Labels& each) { return each.tid == each.pid ? "" : each.thread; }),
      listed(crowd.threads, "pid", [](const Labels& each) { return std::to_string(each.pid); }),
      listed(
          crowd.threads, "tid",
          [](const Labels& each) { return each.tid == each.pid ? "" : std::to_string(each.tid); }),
      listed(crowd.threads, "host",
             [&](const Labels& each) { return has_several_hosts ? each.host : ""; })};
  std::erase(parts, "");
  return printable(
      fmt::format("{}, {}: {}", counted(count, "thread"), state, fmt::join(parts, "; ")));
}

std::string frames_text(const Profile& dump, const Crowd& crowd, SourceLines& sources,
                        const TextStyle& style) {
  std::string text;
  for (const FrameId id : crowd.frames) {
    const Frame& frame = dump.frame(id);
    text += fmt::format("  {} {}\n", frame.mine ? own_code_mark : " ", sources.quote(frame, style));
  }
  if (crowd.goes_deeper)
    text += style.paint(Tone::Faint, "    ... and from there they differ") + '\n';
  return text;
}

}  // namespace

std::string ranges_text(std::span<const std::string> names) {
  constexpr size_t most_parts = 12;
  std::set<uint64_t> numbers;
  std::vector<std::string> words;
  for (const std::string& name : names) {
    if (const auto number = parse_integer<uint32_t>(name)) {
      numbers.insert(*number);
    } else {
      words.push_back(name);
    }
  }
  std::vector<std::string> parts;
  for (const uint64_t first : numbers) {
    if (numbers.contains(first - 1)) continue;
    uint64_t last = first;
    while (numbers.contains(last + 1)) ++last;
    parts.push_back(last == first ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  parts.insert(parts.end(), words.begin(), words.end());
  if (parts.size() > most_parts) {
    parts.resize(most_parts);
    parts.emplace_back("...");
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string dump_text(const Profile& dump, const TextStyle& style) {
  std::set<std::string_view> hosts;
  std::set<std::pair<std::string_view, uint32_t>> processes;
  for (const Profile::Entry& entry : dump.entries()) {
    const Labels& labels = dump.labels(entry.labels);
    hosts.insert(labels.host);
    processes.emplace(labels.host, labels.pid);
  }
  std::string text =
      fmt::format("{} of {} process{} at {}. The innermost call comes last, and {} is your code.\n",
                  counted(static_cast<double>(dump.entries().size()), "thread"), processes.size(),
                  processes.size() == 1 ? "" : "es",
                  local_text(dump.metadata.start, "%Y-%m-%d %H:%M:%S"), own_code_mark);
  SourceLines sources(dump);
  for (const Crowd& crowd : crowds_in(dump)) {
    text += fmt::format("\n{}\n{}", style.paint(Tone::Warm, title_of(crowd, hosts.size() > 1)),
                        frames_text(dump, crowd, sources, style));
  }
  return text;
}

}  // namespace hotline
