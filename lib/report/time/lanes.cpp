#include "report/time/lanes.h"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/core.h>

#include "base/text.h"
#include "profile/activity/activity.h"
#include "profile/operations/time_span.h"
#include "report/source/source_lines.h"
#include "report/source/user_lines.h"

namespace hotline {
namespace {

constexpr int64_t most_columns = 60;
constexpr size_t most_letters = 8;
constexpr char other_work = '#';
constexpr char waiting = '~';
constexpr char idle = '.';

struct Lane {
  std::string name;
  std::vector<std::map<char, double>> columns;  // Seconds by symbol.
  double work = 0;
};

bool is_waiting(Activity activity) {
  return activity == Activity::Mpi || activity == Activity::Spin || activity == Activity::Gil;
}

class LaneTable {
 public:
  LaneTable(const Profile& profile, Label label) : profile_(profile) {
    choose_letters();
    const Timeline& timeline = profile.timeline();
    const int64_t first = timeline.interval_at({});
    const int64_t intervals = timeline.interval_at(extent_of(profile).length()) - first + 1;
    const int64_t columns = std::min(most_columns, intervals);
    column_seconds_ = seconds_in(timeline.interval() * intervals / columns);
    std::vector<Lane*> lane_of(profile.labels_count());
    for (const Timeline::Cell& cell : timeline.cells()) {
      const Profile::Entry& entry = profile.entries()[cell.entry];
      Lane*& lane = lane_of[static_cast<size_t>(entry.labels)];
      if (lane == nullptr)
        lane = &lane_named(value_of(label, profile.labels(entry.labels)), columns);
      const char symbol = symbol_of(entry.stack);
      if (symbol == idle) continue;
      const double spent = seconds_.of(timeline.values_of(cell));
      const int64_t interval = std::clamp<int64_t>(cell.interval - first, 0, intervals - 1);
      lane->columns[interval * columns / intervals][symbol] += spent;
      if (symbol != waiting) lane->work += spent;
    }
  }

  std::string text(Label label, size_t limit, const TextStyle& style) const {
    const std::vector<const Lane*> shown = chosen(limit);
    size_t width = name_of(label).size();
    for (const Lane* lane : shown) width = std::max(width, lane->name.size());
    std::string text =
        style.paint(Tone::Faint, fmt::format("{:{}}  {:>8}  From start to end",
                                             capitalised(name_of(label)), width, "Work")) +
        '\n';
    for (const Lane* lane : shown) {
      text += fmt::format("{:{}}  {:>8}  {}\n", lane->name, width, seconds_text(lane->work),
                          strip_of(*lane));
    }
    if (shown.size() < lanes_.size()) {
      text +=
          style.paint(Tone::Faint, fmt::format("... {} with middling work; --limit 0 shows all.",
                                               with_commas(lanes_.size() - shown.size()))) +
          '\n';
    }
    return text + '\n' + legend(style);
  }

 private:
  void choose_letters() {
    std::map<FrameId, double> work;
    for (const Profile::Entry& entry : profile_.entries()) {
      const auto line = lines_[entry.stack];
      if (line && symbol_of(entry.stack) == other_work) work[*line] += entry.cost.weight;
    }
    for (const auto& [line, weight] : work) {
      if (weight >= profile_.total().weight / 100) lettered_.push_back(line);
    }
    std::ranges::sort(lettered_, {}, [&](FrameId line) { return std::pair(-work[line], line); });
    lettered_.resize(std::min(lettered_.size(), most_letters));
  }

  char symbol_of(StackId stack) const {
    if (is_waiting(activities_[stack])) return waiting;
    if (is_asleep(profile_, stack)) return idle;
    const std::optional<FrameId> line = lines_[stack];
    const auto letter = line ? std::ranges::find(lettered_, *line) : lettered_.end();
    return letter != lettered_.end() ? static_cast<char>('A' + (letter - lettered_.begin()))
                                     : other_work;
  }

  Lane& lane_named(const std::string& value, size_t columns) {
    // Shorter names first, so that rank 9 comes before rank 10.
    Lane& lane = lanes_[{value.size(), value}];
    lane.name = printable(value.empty() ? markers::unknown : value);
    lane.columns.resize(columns);
    return lane;
  }

  std::vector<const Lane*> chosen(size_t limit) const {
    std::vector<const Lane*> all;
    all.reserve(lanes_.size());
    for (const Lane& lane : lanes_ | std::views::values) all.push_back(&lane);
    if (all.size() <= limit) return all;
    std::ranges::sort(all, std::greater(), &Lane::work);
    all.erase(all.begin() + static_cast<ptrdiff_t>(limit - limit / 2),
              all.end() - static_cast<ptrdiff_t>(limit / 2));
    return all;
  }

  std::string strip_of(const Lane& lane) const {
    std::string strip;
    for (const std::map<char, double>& column : lane.columns) {
      double busy = 0;
      for (const double spent : column | std::views::values) busy += spent;
      const auto heaviest =
          std::ranges::max_element(column, {}, [](auto& each) { return each.second; });
      strip += column.empty() || busy < column_seconds_ / 10 ? idle : heaviest->first;
    }
    return strip;
  }

  std::string legend(const TextStyle& style) const {
    SourceLines sources(profile_);
    std::string text;
    char letter = 'A';
    for (const FrameId line : lettered_) {
      text += fmt::format("{}  {}\n", letter++, sources.quote(profile_.frame(line), style));
    }
    return text + fmt::format(
                      "{}  other work     {}  waiting in MPI, a pool or for the GIL     {}  idle\n",
                      other_work, waiting, idle);
  }

  const Profile& profile_;
  Activities activities_{profile_};
  UserLines lines_{profile_};
  Seconds seconds_{profile_};
  std::vector<FrameId> lettered_;  // The user's heaviest lines, from A on.
  std::map<std::pair<size_t, std::string>, Lane> lanes_;
  double column_seconds_ = 0;
};

}  // namespace

std::string lanes_text(const Profile& profile, Label label, size_t limit, const TextStyle& style) {
  return LaneTable(profile, label).text(label, limit, style);
}

}  // namespace hotline
