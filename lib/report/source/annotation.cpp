#include "report/source/annotation.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"
#include "report/ipc.h"
#include "report/rows.h"
#include "report/source/loop_notes.h"
#include "report/source/own_lines.h"
#include "report/source/source_lines.h"

namespace hotline {
namespace {

struct AnnotatedLine {
  double own = 0;
  double total = 0;
  double meanwhile = 0;
  ActivityMix activities;
  std::string function;
  std::vector<LibraryCall> calls;
};

struct AnnotatedFile {
  std::string name;
  bool mine = false;
  double own = 0;
  double total = 0;
  std::map<uint32_t, AnnotatedLine> lines;
};

bool has_line(const Frame& frame) { return frame.line != 0 && !frame.file.empty(); }

// The functions that share a line, such as a comprehension and its owner, are one row.
Frame line_alone(const Frame& frame) {
  return has_line(frame) ? Frame{.file = frame.file, .line = frame.line} : Frame{};
}

Frame file_alone(const Frame& frame) {
  return has_line(frame) ? Frame{.file = frame.file, .line = 1, .mine = frame.mine} : Frame{};
}

// The user's files by total weight, then the libraries' by own weight.
std::vector<AnnotatedFile> annotated_files(const Profile& profile, const Activities* activities) {
  std::map<std::string, AnnotatedFile> by_name;
  for (const auto& [frame, text, own, total, meanwhile, mix] : rows_by(profile, file_alone)) {
    if (has_line(frame)) by_name[frame.file] = {frame.file, frame.mine, own, total};
  }
  for (const auto& [frame, text, own, total, meanwhile, mix] :
       rows_by(profile, line_alone, activities)) {
    if (has_line(frame)) by_name[frame.file].lines[frame.line] = {own, total, meanwhile, mix};
  }
  for (const Frame& frame : profile.frames()) {
    const auto file = by_name.find(frame.file);
    if (file == by_name.end()) continue;
    const auto line = file->second.lines.find(frame.line);
    if (line != file->second.lines.end()) line->second.function = frame.name;
  }
  for (const OwnLine& line : own_lines_of(profile)) {
    const Frame& frame = profile.frame(line.frame);
    if (!has_line(frame)) continue;
    std::vector<LibraryCall>& calls = by_name[frame.file].lines[frame.line].calls;
    calls.insert(calls.end(), line.calls.begin(), line.calls.end());
  }

  std::vector<AnnotatedFile> files;
  files.reserve(by_name.size());
  for (auto& [name, file] : by_name) files.push_back(std::move(file));
  std::ranges::sort(files, {}, [](const AnnotatedFile& file) {
    return std::tuple(!file.mine, file.mine ? -file.total : -file.own, std::string_view(file.name));
  });
  return files;
}

class FilePrinter {
 public:
  FilePrinter(const Profile& profile, const AnnotationOptions& options, const TextStyle& style)
      : profile_(profile), options_(options), style_(style), sources_(profile) {}

  // Empty if no line is heavy enough.
  std::string text_of(const AnnotatedFile& file) {
    std::string body;
    uint64_t next = 1;  // The first line that has not been printed.
    bool has_source = false;
    for (const auto& [number, line] : file.lines) {
      if (!is_heavy(file.mine ? line.total : line.own)) continue;
      const bool is_known = sources_.line(file.name, number).has_value();
      has_source |= is_known;
      const uint64_t context = is_known ? options_.context : 0;
      const uint64_t first = std::max(next, number - std::min<uint64_t>(context, number));
      if (first > next && !body.empty() && is_known) body += faint(fmt::format("{:>21}\n", "..."));
      next = std::max(next, std::min<uint64_t>(number + context, UINT32_MAX) + 1);
      for (uint64_t each = first; each < next; ++each) {
        body += line_text(file, static_cast<uint32_t>(each));
      }
    }
    return body.empty() ? "" : title_of(file, has_source) + body;
  }

 private:
  bool is_heavy(double weight) const {
    return weight > 0 && share_of(profile_, weight) >= options_.min_share;
  }

  std::string faint(std::string_view text) const { return style_.paint(Tone::Faint, text); }

  // The line's memory or its instructions per cycle, with all that it calls.
  std::string figure_of(const AnnotatedFile& file, uint32_t number, double total) const {
    if (shows_memory(profile_.metadata)) return "   ◂ " + bytes_text(total);
    const std::string ipc = ipc_.text_through(
        [&](const Frame& frame) { return frame.line == number && frame.file == file.name; });
    return ipc.empty() ? "" : "   ◂ IPC " + ipc;
  }

  std::string title_of(const AnnotatedFile& file, bool has_source) const {
    std::string_view origin;
    if (!sources_.is_recorded(file.name)) {
      origin = has_source ? "; text as it is on disk now" : "; source not recorded or found";
    }
    return fmt::format(
        "\n{}: {} own, {} total{}{}\n{}\n", style_.paint(Tone::Strong, printable(file.name)),
        percent(share_of(profile_, file.own)), percent(share_of(profile_, file.total)),
        file.mine ? "" : "; library", origin, faint("   Own   Total   Line"));
  }

  // The note on [meanwhile] also counts the user's own code that ran in other threads, so that it
  // explains the line's total.
  std::vector<LibraryCall> calls_to_note(const AnnotatedLine& line) const {
    constexpr double least_share_of_line = 0.1;
    LibraryCall meanwhile{.callee = std::string(markers::meanwhile)};
    std::vector<LibraryCall> calls;
    for (const LibraryCall& call : line.calls) {
      if (call.is_meanwhile()) {
        meanwhile = call;
      } else if (is_heavy(call.weight) &&
                 call.weight >= least_share_of_line * (line.total - line.meanwhile)) {
        calls.push_back(call);
      }
    }
    meanwhile.weight = line.meanwhile;
    if (is_heavy(meanwhile.weight)) calls.insert(calls.begin(), meanwhile);
    return calls;
  }

  std::string line_text(const AnnotatedFile& file, uint32_t number) {
    const std::optional<std::string> source = sources_.line(file.name, number);
    const auto found = file.lines.find(number);
    if (found == file.lines.end()) {
      return source ? faint(fmt::format("{:21} │ {}", number, *source)) + '\n' : "";
    }
    const AnnotatedLine& line = found->second;
    const bool has_activity = is_heavy(line.total) && !shows_memory(profile_.metadata);
    const std::string activity = has_activity ? activity_note(line.activities) : "";
    std::string text =
        fmt::format("{}  {} {:6} │ {}{}\n", style_.share(share_of(profile_, line.own)),
                    style_.share(share_of(profile_, line.total)), number,
                    source.value_or("(in " + printable(line.function) + ")") +
                        figure_of(file, number, line.total),
                    activity.empty() ? "" : faint("   ◂ " + activity));
    const size_t indent = source ? std::min(source->find_first_not_of(' '), source->size()) : 0;
    for (const std::string& note : loops_.at(file.name, number)) {
      text += fmt::format("{:21} │ {:{}}{}\n", "", "", indent, faint("└ " + note));
    }
    for (const LibraryCall& call : calls_to_note(line)) {
      text += fmt::format("{:21} │ {:{}}{}\n", "", "", indent,
                          style_.paint(Tone::Warm, "└ " + library_call_text(profile_, call)));
    }
    return text;
  }

  const Profile& profile_;
  const AnnotationOptions& options_;
  const TextStyle& style_;
  SourceLines sources_;
  LoopNotes loops_{profile_, options_.min_share};
  InstructionsPerCycle ipc_{profile_};
};

}  // namespace

Result<std::string> annotation_text(const Profile& profile, const AnnotationOptions& options,
                                    const TextStyle& style) {
  const Activities activities(profile);
  const std::vector<AnnotatedFile> files =
      annotated_files(profile, options.shows_activities ? &activities : nullptr);
  if (files.empty()) {
    return failure("no frame has a source line")
        .with_fix(
            "Compile with -g, and start Numba and Julia programs with `hotline record --` or "
            "after `eval \"$(hotline env)\"`. `hotline report` needs no lines.");
  }
  FilePrinter printer(profile, options, style);
  std::string text;
  for (const AnnotatedFile& file : files) text += printer.text_of(file);
  if (text.empty()) text = "\nNo line is heavy enough to show; see --min-percent.\n";
  text += unmeasured_loops_note(profile);
  return text;
}

}  // namespace hotline
