#include "profile/formats/firefox_writer.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "profile/formats/gzip.h"
#include "profile/operations/time_span.h"
#include "profile/ownership/category.h"

namespace hotline {
namespace firefox {
namespace {

using Json = nlohmann::json;

// The viewer upgrades old versions. In this one each thread has its own tables, as Perfetto wants.
constexpr int processed_version = 49;
constexpr int gecko_version = 29;
// Beyond this many, each sample in the file stands for several.
constexpr double most_samples = 1'000'000;
// The viewer knows only some names, and wants grey to be the colour of what is not code.
constexpr std::array<std::string_view, category_names.size()> category_colours = {
    "yellow", "orange", "red", "lightblue", "blue", "green", "brown", "purple", "grey"};

double milliseconds_in(Duration time) { return std::round(1e6 * seconds_in(time)) / 1e3; }

// The format stores a table as one array for each column.
class Table {
 public:
  Table(std::initializer_list<const char*> columns) : names_(columns) {}

  size_t add(std::initializer_list<Json> row) {
    auto column = columns_.begin();
    for (const Json& value : row) (column++)->push_back(value);
    return length_++;
  }

  Json finish() && {
    Json table = {{"length", length_}};
    for (size_t i = 0; i < names_.size(); ++i) table[names_[i]] = std::move(columns_[i]);
    return table;
  }

 private:
  std::vector<const char*> names_;
  std::vector<Json::array_t> columns_{names_.size()};
  size_t length_ = 0;
};

// The samples of one stack in one interval.
struct Run {
  StackId stack;
  double samples;
};
using RunsByInterval = std::map<int64_t, std::vector<Run>>;

class ThreadWriter {
 public:
  explicit ThreadWriter(const Profile& profile) : profile_(profile) {}

  // Spreads the samples evenly over the time. Each in the file stands for up to `weight`.
  void add(std::span<const Run> runs, Duration start, Duration length, double weight) {
    double all = 0;
    for (const Run& run : runs) all += run.samples;
    double done = 0;
    for (const auto& [stack, samples] : runs) {
      const size_t row = stack_row(stack);
      for (double left = samples; left > 0;) {
        const double count = std::min(left, weight);
        samples_.add({row, milliseconds_in(start) + milliseconds_in(length) * done / all, count});
        done += count;
        left -= count;
      }
    }
  }

  Json finish(const Labels& labels) && {
    const std::string process = labels.rank.empty()
                                    ? labels.command
                                    : fmt::format("{} (rank {})", labels.command, labels.rank);
    Json samples = std::move(samples_).finish();
    samples["weightType"] = "samples";
    return {
        {"name", printable(labels.thread.empty() ? "thread" : labels.thread)},
        {"isMainThread", labels.tid == labels.pid},
        {"processName", printable(process)},
        {"processType", "default"},
        {"processStartupTime", 0},
        {"processShutdownTime", nullptr},
        {"registerTime", 0},
        {"unregisterTime", nullptr},
        {"pausedRanges", Json::array()},
        {"samples", std::move(samples)},
        {"stackTable", std::move(stacks_).finish()},
        {"frameTable", std::move(frames_).finish()},
        {"funcTable", std::move(functions_).finish()},
        {"stringArray", std::move(strings_)},
        {"markers", Table({"data", "name", "startTime", "endTime", "phase", "category"}).finish()},
        {"resourceTable", Table({"lib", "name", "host", "type"}).finish()},
        {"nativeSymbols", Table({"libIndex", "address", "name", "functionSize"}).finish()}};
  }

 private:
  static Json unless_zero(uint32_t line) { return line != 0 ? Json(line) : Json(); }

  size_t string_row(const std::string& text) {
    const auto [found, is_new] = string_rows_.try_emplace(text, strings_.size());
    if (is_new) strings_.emplace_back(printable(text));
    return found->second;
  }

  size_t function_row(const Frame& frame) {
    const Frame function = function_of(frame);
    const std::string text = frame_text(function);
    if (const auto known = function_rows_.find(text); known != function_rows_.end()) {
      return known->second;
    }
    const std::string& file = frame.path.empty() ? frame.file : frame.path;
    // The viewer's "JavaScript" filter then shows the user's own code.
    return function_rows_[text] = functions_.add({string_row(text), frame.mine, false, -1,
                                                  file.empty() ? Json() : Json(string_row(file)),
                                                  unless_zero(frame.function_line), nullptr});
  }

  size_t frame_row(FrameId id) {
    if (const auto known = frame_rows_.find(id); known != frame_rows_.end()) return known->second;
    const Frame& frame = profile_.frame(id);
    return frame_rows_[id] = frames_.add({-1, 0, category_of(frame), 0, function_row(frame),
                                          nullptr, 0, nullptr, unless_zero(frame.line), nullptr});
  }

  size_t stack_row(StackId stack) {
    std::vector<StackId> missing;
    for (StackId at = stack; at != StackId::Empty && !stack_rows_.contains(at);) {
      missing.push_back(std::exchange(at, profile_.caller_of(at)));
    }
    for (; !missing.empty(); missing.pop_back()) {
      const StackId caller = profile_.caller_of(missing.back());
      const FrameId frame = profile_.leaf_of(missing.back());
      const Json prefix = caller == StackId::Empty ? Json() : Json(stack_rows_.at(caller));
      stack_rows_[missing.back()] =
          stacks_.add({frame_row(frame), prefix, category_of(profile_.frame(frame)), 0});
    }
    return stack_rows_.at(stack);
  }

  const Profile& profile_;
  Table samples_{"stack", "time", "weight"};
  Table stacks_{"frame", "prefix", "category", "subcategory"};
  Table frames_{"address",      "inlineDepth",   "category",       "subcategory", "func",
                "nativeSymbol", "innerWindowID", "implementation", "line",        "column"};
  Table functions_{"name",     "isJS",       "relevantForJS", "resource",
                   "fileName", "lineNumber", "columnNumber"};
  Json::array_t strings_;
  HashMap<StackId, size_t> stack_rows_;
  HashMap<FrameId, size_t> frame_rows_;
  StringMap<size_t> function_rows_;
  StringMap<size_t> string_rows_;
};

// Without times, all samples are in interval 0.
std::map<LabelsId, RunsByInterval> runs_by_thread(const Profile& profile) {
  std::map<LabelsId, RunsByInterval> threads;
  const auto add = [&](const Profile::Entry& entry, int64_t interval, double samples) {
    if (entry.stack == StackId::Empty || samples <= 0) return;
    threads[entry.labels][interval].push_back({entry.stack, samples});
  };
  if (has_times(profile)) {
    for (const Timeline::Cell& cell : profile.timeline().cells()) {
      add(profile.entries()[cell.entry], cell.interval, cell.cost.samples);
    }
  } else {
    for (const Profile::Entry& entry : profile.entries()) add(entry, 0, entry.cost.samples);
  }
  return threads;
}

Duration period_of(const Profile& profile) {
  const uint32_t frequency = profile.metadata.frequency;
  return Duration(std::chrono::seconds(1)) / (frequency != 0 ? frequency : 1000);
}

Json thread_json(const Profile& profile, const Labels& labels, const RunsByInterval& intervals) {
  const Timeline& timeline = profile.timeline();
  const double weight = std::ceil(profile.total().samples / most_samples);
  ThreadWriter thread(profile);
  for (const auto& [interval, runs] : intervals) {
    if (has_times(profile)) {
      thread.add(runs, timeline.start_of(interval), timeline.interval(), weight);
      continue;
    }
    double samples = 0;
    for (const Run& run : runs) samples += run.samples;
    thread.add(runs, {}, period_of(profile) * std::llround(std::min(samples, 1e9)), weight);
  }
  return std::move(thread).finish(labels);
}

Json memory_json(const Profile& profile, const ProcessUsage& usage) {
  Table samples{"time", "count"};
  int64_t before = 0;
  for (const auto& [time, bytes] : usage.memory.readings()) {
    if (bytes == 0) continue;
    const auto now = static_cast<int64_t>(bytes);
    samples.add({milliseconds_in(time - profile.metadata.start), now - std::exchange(before, now)});
  }
  return {{"name", "Resident memory"},
          {"category", "Memory"},
          {"description", "Resident memory"},
          {"samples", std::move(samples).finish()}};
}

Json meta_json(const Profile& profile) {
  Json categories = Json::array();
  for (size_t i = 0; i < category_names.size(); ++i) {
    categories.push_back({{"name", category_names[i]},
                          {"color", category_colours[i]},
                          {"subcategories", {"Other"}}});
  }
  const Metadata& metadata = profile.metadata;
  return {{"version", gecko_version},
          {"preprocessedProfileVersion", processed_version},
          {"product", printable(metadata.command.empty() ? "Hotline" : metadata.command)},
          {"interval", milliseconds_in(period_of(profile))},
          {"startTime", milliseconds_in(metadata.start.time_since_epoch())},
          {"processType", 0},
          {"stackwalk", 1},
          {"symbolicated", true},
          {"symbolicationNotSupported", true},
          {"sourceCodeIsNotOnSearchfox", true},
          {"categories", std::move(categories)},
          {"markerSchema", Json::array()}};
}

// Ids repeat from host to host and when a thread changes its name, but the viewer needs them
// unique.
template <class Key>
class UniqueIds {
 public:
  uint64_t of(const Key& key, uint64_t id) {
    constexpr uint64_t above_all_pids = 10'000'000;
    const auto [found, is_new] = ids_.try_emplace(key);
    if (is_new) found->second = id + above_all_pids * repeats_[id]++;
    return found->second;
  }

 private:
  std::map<Key, uint64_t> ids_;
  HashMap<uint64_t, uint64_t> repeats_;
};

}  // namespace
}  // namespace firefox

std::string to_firefox(const Profile& profile) {
  using firefox::Json;
  firefox::UniqueIds<Labels> pids;
  firefox::UniqueIds<LabelsId> tids;
  std::set<Labels> with_memory;
  Json counters = Json::array();
  // Thread by thread, as a tree of all the JSON would be many times the size of its text.
  std::string text =
      fmt::format(R"({{"meta":{},"libs":[],"threads":[)", firefox::meta_json(profile).dump());
  size_t index = 0;
  for (const auto& [id, intervals] : firefox::runs_by_thread(profile)) {
    const Labels& labels = profile.labels(id);
    const Labels process = process_of(labels);
    Json thread = firefox::thread_json(profile, labels, intervals);
    thread["pid"] = std::to_string(pids.of(process, labels.pid));
    thread["tid"] = tids.of(id, labels.tid);
    const auto usage = profile.processes.find(process);
    if (usage != profile.processes.end() && with_memory.insert(process).second) {
      counters.push_back(firefox::memory_json(profile, usage->second));
      counters.back().update({{"pid", thread["pid"]}, {"mainThreadIndex", index}});
    }
    text.append(index++ == 0 ? "" : ",").append(thread.dump());
  }
  return gzip(text + fmt::format(R"(],"counters":{}}})", counters.dump()));
}

}  // namespace hotline
