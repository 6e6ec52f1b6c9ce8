#include "tools/hotline/top/live_table.h"

#include <algorithm>

#include "base/text.h"
#include "profile/operations/gaps.h"
#include "report/callers.h"
#include "report/source/source_lines.h"
#include "report/table.h"

namespace hotline {
namespace {

constexpr size_t caller_pane_height = 6;
// On a terminal with fewer rows than this, the callers are not shown.
constexpr size_t least_height_for_callers = 16;
constexpr ptrdiff_t rows_per_page = 10;
constexpr size_t rows_in_summary = 15;

ScreenLine::Piece share_piece(double share) {
  return {fmt::format("{:>7} ", share > 0 ? percent(share) : ""), tone_of_share(share)};
}

ScreenLine::Piece frame_piece(const Frame& frame) {
  return {' ' + frame_text(frame), frame.mine ? Tone::Strong : Tone::Plain};
}

ScreenLine key_line() {
  ScreenLine line;
  for (const auto& [key, action] : {std::pair{"s", "sort"},
                                    {"l", "lines"},
                                    {"m", "mine"},
                                    {"p", "pause"},
                                    {"up/down", "select"},
                                    {"q", "quit"}}) {
    line.pieces.push_back({key, Tone::Strong});
    line.pieces.push_back({fmt::format(" {}   ", action), Tone::Faint});
  }
  return line;
}

}  // namespace

void LiveTable::update(Profile recent) {
  if (paused_) return;
  recent_ = std::move(recent);
  rebuild();
}

void LiveTable::press(int key) {
  switch (key) {
    case Screen::up:
    case 'k':
      return move_selection(-1);
    case Screen::down:
    case 'j':
      return move_selection(1);
    case Screen::page_up:
      return move_selection(-rows_per_page);
    case Screen::page_down:
      return move_selection(rows_per_page);
    case Screen::home:
      return selected_.clear();
    case 'p':
    case ' ':
      paused_ = !paused_;
      return;
    case 's':
      measure_ = measure_ == Measure::Own ? Measure::Total : Measure::Own;
      return rebuild();
    case 'l':
      by_line_ = !by_line_;
      return rebuild();
    case 'm':
      filter_.mine = !filter_.mine;
      return rebuild();
    default:
      return;
  }
}

void LiveTable::rebuild() {
  shown_ = filtered(recent_, filter_);
  const Grouping grouping = by_line_ ? Grouping::Line : Grouping::Function;
  rows_ = rows_by(shown_, grouping);
  // Filters remove the frames that tell an activity.
  const Activities activities(recent_);
  activities_.clear();
  for (const Row& row : rows_by(recent_, grouping, &activities))
    activities_[row.text] = row.activities;
  sort_rows(rows_, measure_);
}

size_t LiveTable::selected_index() const {
  const auto found = std::ranges::find(rows_, selected_, &Row::text);
  return found == rows_.end() ? 0 : found - rows_.begin();
}

void LiveTable::move_selection(ptrdiff_t steps) {
  const ptrdiff_t index =
      std::min(static_cast<ptrdiff_t>(selected_index()) + steps, std::ssize(rows_) - 1);
  selected_ = index > 0 ? rows_[index].text : "";
}

ScreenLine LiveTable::status_line() const {
  const Metadata& metadata = shown_.metadata;
  if (metadata.event.empty()) return {{{"Waiting for the first samples", Tone::Faint}}};
  ScreenLine line;
  if (paused_) line.pieces.push_back({"PAUSED  ", Tone::Hot});
  line.pieces.push_back(
      {fmt::format("Last {:.0f} s: {} of {} at {} Hz", seconds_in(metadata.duration),
                   counted(shown_.whole().samples, "sample"),
                   metadata.wall ? "wall time" : metadata.event, metadata.frequency)});
  if (const double lost = gaps_in(shown_).lost; lost > 0) {
    line.pieces.push_back({fmt::format(", {} lost", percent(lost)), Tone::Warm});
  }
  if (filter_.mine) line.pieces.push_back({", only my code", Tone::Strong});
  return line;
}

ScreenLine LiveTable::row_line(const Row& row) const {
  const auto mix = activities_.find(row.text);
  return {{share_piece(share_of(shown_, row.own)),
           share_piece(share_of(shown_, row.total)),
           frame_piece(row.frame),
           {mix != activities_.end() ? "   < " + activity_note(mix->second) : "", Tone::Faint}}};
}

std::vector<ScreenLine> LiveTable::caller_lines(const Row& row) const {
  const auto is_in_row = [&](const Frame& frame) {
    return frame_text(by_line_ ? frame : function_of(frame)) == row.text;
  };
  const Callers callers = find_callers(shown_, {.matches = is_in_row});
  SourceLines source(shown_);
  std::vector<ScreenLine> lines = {{}, {{{"Callers of", Tone::Faint}, frame_piece(row.frame)}}};
  for (const Branch& caller : callers.outline) {
    if (lines.size() == caller_pane_height) break;
    const Frame& frame = shown_.frame(caller.frame);
    const bool has_text = frame.shows_line() && source.is_recorded(frame.file);
    const std::string text(trim(has_text ? source.line(frame.file, frame.line).value_or("") : ""));
    lines.push_back({{share_piece(caller.total / callers.weight),
                      frame_piece(frame),
                      {"  " + text, Tone::Faint}}});
  }
  return lines;
}

std::vector<ScreenLine> LiveTable::lines(size_t height) const {
  const bool by_own = measure_ == Measure::Own;
  const std::string titles =
      fmt::format("{:>7} {:>7}  {}", by_own ? "[OWN]" : "OWN", by_own ? "TOTAL" : "[TOTAL]",
                  by_line_ ? "LINE" : "FUNCTION");
  std::vector<ScreenLine> lines = {status_line(), {{{titles, Tone::Strong}}}};

  const bool shows_callers = height >= least_height_for_callers && !rows_.empty();
  const size_t above_keys = std::max(height, lines.size() + 2) - 1;
  const size_t room = above_keys - lines.size() - (shows_callers ? caller_pane_height : 0);
  const size_t selected = selected_index();
  const size_t first = selected / room * room;
  for (size_t index = first; index < first + room; ++index) {
    lines.push_back(index < rows_.size() ? row_line(rows_[index]) : ScreenLine{});
    lines.back().inverse = index == selected && !rows_.empty();
  }

  if (shows_callers) std::ranges::move(caller_lines(rows_[selected]), std::back_inserter(lines));
  lines.resize(above_keys);
  lines.push_back(key_line());
  return lines;
}

std::string LiveTable::summary() const {
  if (rows_.empty()) return "";
  const auto first_rows = std::span(rows_).first(std::min(rows_.size(), rows_in_summary));
  return table_text(shown_, first_rows, by_line_ ? "line" : "function", rows_in_summary, {});
}

}  // namespace hotline
