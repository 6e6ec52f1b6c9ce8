#include "flamegraph/html/report_data.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "base/text.h"
#include "flamegraph/markup.h"
#include "profile/label.h"
#include "profile/operations/idle_threads.h"
#include "profile/operations/time_span.h"
#include "report/json.h"
#include "report/source/source_lines.h"

namespace hotline {
namespace {

Json findings_json(const Profile& profile, const Explanation& explanation) {
  Json list = Json::array();
  for (const Finding& finding : explanation.findings) {
    list.push_back({{"kind", finding.kind},
                    {"share", finding.share},
                    {"frame", finding.line ? frame_text(profile.frame(*finding.line)) : ""},
                    {"text", printable(finding.text)},
                    {"advice", printable(finding.advice)}});
  }
  return list;
}

// The recorded lines of the user's files. The disk is not read: --no-source must hold.
Json sources_json(const Profile& profile) {
  std::set<std::string_view> own_files;
  for (const Frame& frame : profile.frames()) {
    if (frame.mine) own_files.insert(frame.file);
  }
  SourceLines sources(profile);
  Json files = Json::array();
  for (const auto& [file, text] : profile.sources) {
    if (!own_files.contains(file)) continue;
    Json lines = Json::array();
    for (const auto& line : text) {
      lines.push_back({line.first, sources.line(file, line.first).value_or("")});
    }
    files.push_back({frame_text({.name = file}), std::move(lines)});  // As frames spell it.
  }
  return files;
}

class ReportWriter {
 public:
  ReportWriter(std::string& xml, const Graph& graph) : xml_(xml), graph_(graph) {
    for (const Graph::Stack& stack : graph.stacks()) index_of_.emplace(stack.id, index_of_.size());
  }

  // For the whole run. Unlike the timeline's, these sums are exact even after thinning.
  void write_totals() {
    const Activities activities(profile_);
    write_column("activity", graph_.stacks(),
                 [&](const Graph::Stack& stack) { return static_cast<int>(activities[stack.id]); });
    std::vector<Values> totals(graph_.stacks().size());
    for (size_t i = 0; i < profile_.entries().size(); ++i) {
      const Profile::Entry& entry = profile_.entries()[i];
      const auto found = index_of_.find(entry.stack);
      if (found != index_of_.end() && !idle_.is_set_aside[i]) {
        totals[found->second] += profile_.values_of(entry);
      }
    }
    write_values("total", totals, std::identity());
  }

  // Writes the cells, and returns the rest of the timeline. That is null if there is none.
  Json write_timeline() {
    const Timeline& timeline = profile_.timeline();
    // What --focus has removed has no times, so a span of the rest would have wrong shares.
    if (!has_times(profile_) || timeline.empty() || profile_.out_of_focus.weight > 0) return {};

    using Cell = const Timeline::Cell*;
    std::vector<Cell> cells;
    for (const Timeline::Cell& cell : timeline.cells()) {
      if (index_of_.contains(profile_.entries()[cell.entry].stack)) cells.push_back(&cell);
    }
    std::ranges::sort(
        cells, {}, [](Cell cell) { return std::tuple(cell->interval, cell->thread, cell->entry); });
    Json result = threads_json();
    write_column("cell-interval", cells, [](Cell cell) { return cell->interval; });
    write_column("cell-thread", cells,
                 [&](Cell cell) { return thread_of_[static_cast<size_t>(cell->thread)]; });
    write_column("cell-stack", cells,
                 [&](Cell cell) { return index_of_.at(profile_.entries()[cell->entry].stack); });
    write_column("cell-sleep", cells,
                 [&](Cell cell) { return static_cast<int>(idle_.sleep[cell->entry]); });
    write_values("cell", cells, [&](Cell cell) { return timeline.values_of(*cell); });

    // Times count from the start of the run, as --from does, also if the profile is a cut of it.
    const Metadata& metadata = profile_.metadata;
    const WallClock::time_point zero = metadata.cut ? metadata.cut->run_start : metadata.start;
    const WallSpan extent = extent_of(profile_);
    result["start"] = seconds_in(extent.start - zero);
    result["end"] = seconds_in(extent.end - zero);
    result["origin"] = seconds_in(extent.start - zero + timeline.start_of(0));
    result["interval"] = seconds_in(timeline.interval());
    result["isThinned"] = timeline.is_thinned;
    result["idleShare"] = IdleEntries::least_share;
    result["memory"] = memory_json(extent, zero);
    return result;
  }

 private:
  template <class Items, class ToNumber>
  void write_column(std::string_view name, const Items& items, ToNumber to_number) {
    xml_ += fmt::format(R"(<metadata class="{}">[)", name);
    for (const auto& item : items) fmt::format_to(std::back_inserter(xml_), "{},", to_number(item));
    if (xml_.ends_with(',')) xml_.pop_back();
    xml_ += "]</metadata>\n";
  }

  template <class Items, class ToValues>
  void write_values(const std::string& name, const Items& items, ToValues values_of) {
    write_column(name + "-samples", items,
                 [&](const auto& item) { return values_of(item).cost.samples; });
    write_column(name + "-weight", items,
                 [&](const auto& item) { return values_of(item).cost.weight; });
    if (profile_.metadata.unit == "nanoseconds") return;  // The weight says it already.
    write_column(name + "-microseconds", items,
                 [&](const auto& item) { return std::round(1e6 * seconds_.of(values_of(item))); });
  }

  // Numbers the threads, and names the lane of each.
  Json threads_json() {
    std::vector<bool> is_used(profile_.labels_count());
    for (const Profile::Entry& entry : profile_.entries()) {
      is_used[static_cast<size_t>(entry.labels)] = true;
    }
    // A thread that changes its name stays one thread.
    std::map<std::tuple<std::string_view, uint32_t, uint32_t>, size_t> numbers;
    std::vector<const Labels*> threads;
    std::set<std::string_view> ranks;
    thread_of_.resize(is_used.size());
    for (size_t id = 0; id < is_used.size(); ++id) {
      if (!is_used[id]) continue;
      const Labels& labels = profile_.labels(static_cast<LabelsId>(id));
      thread_of_[id] =
          numbers.try_emplace({labels.host, labels.pid, labels.tid}, numbers.size()).first->second;
      threads.resize(numbers.size());
      threads[thread_of_[id]] = &labels;
      if (!labels.rank.empty()) ranks.insert(labels.rank);
    }
    const Label label = ranks.size() > 1 ? Label::Rank : Label::Thread;
    Json lanes = Json::array();
    for (const Labels* thread : threads) lanes.push_back(printable(value_of(label, *thread)));
    return {{"laneKind", name_of(label)}, {"laneOfThread", std::move(lanes)}};
  }

  Json memory_json(WallSpan extent, WallClock::time_point zero) const {
    constexpr int finest_steps = 2000;  // More than a screen has pixels.
    MemoryHistory memory = profile_.resident_memory();
    memory.coarsen(std::max(extent.length() / finest_steps, Duration(1)));
    Json readings = Json::array();
    for (const auto& [time, bytes] : memory.readings()) {
      readings.push_back({rounded(seconds_in(time - zero)), bytes});
    }
    return readings;
  }

  std::string& xml_;
  const Graph& graph_;
  const Profile& profile_ = graph_.after();
  Seconds seconds_{profile_};
  IdleEntries idle_ = idle_entries_of(profile_);
  HashMap<StackId, size_t> index_of_;  // Into the graph's stacks.
  std::vector<size_t> thread_of_;      // By LabelsId.
};

}  // namespace

void append_report_data(std::string& xml, const Graph& graph, const Profile& explained,
                        const Explanation& explanation) {
  const Profile& profile = graph.after();
  ReportWriter writer(xml, graph);
  writer.write_totals();
  const Json report = {
      {"activityNames", activity_names},
      {"findings", findings_json(explained, explanation)},
      {"coresUsed", explanation.cores_used},
      {"coresAllowed", explanation.cores_allowed},
      {"hasSeconds", Seconds(profile).are_known()},
      {"isWall", profile.metadata.wall},
      {"isUnfinished", profile.metadata.is_unfinished},
      {"outOfFocus",
       {{"samples", profile.out_of_focus.samples}, {"weight", profile.out_of_focus.weight}}},
      {"sources", sources_json(profile)},
      {"timeline", writer.write_timeline()}};
  xml += fmt::format("<metadata class=\"report\">[{}]</metadata>\n",
                     xml_character_data(report.dump()));
}

}  // namespace hotline
