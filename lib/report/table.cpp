#include "report/table.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "report/ipc.h"
#include "report/threads/balance.h"

namespace hotline {
namespace {

// A column of sample counts or of bytes, as wide as its heading or the profile's whole.
class CountColumn {
 public:
  explicit CountColumn(const Profile& profile)
      : profile_(profile),
        with_fractions_(profile.has_fractions()),
        width_(std::max(title.size(), text_of(profile.whole().weight).size())) {}

  std::string heading() const {
    return fmt::format("{:>{}}", shows_memory(profile_.metadata) ? "memory" : title, width_);
  }

  std::string cell(double weight) const {
    return fmt::format("{:>{}}", weight > 0 ? text_of(weight) : "", width_);
  }

 private:
  static constexpr std::string_view title = "samples";

  std::string text_of(double weight) const {
    return shows_memory(profile_.metadata) ? bytes_text(weight)
                                           : count_text(profile_.count_of(weight), with_fractions_);
  }

  const Profile& profile_;
  bool with_fractions_;
  size_t width_;
};

auto is_in(const Row& row, bool is_line) {
  return [&row, is_line](const Frame& frame) {
    return frame.name == row.frame.name &&
           frame_text(is_line ? frame : function_of(frame)) == row.text;
  };
}

}  // namespace

std::string table_text(const Profile& profile, std::span<const Row> rows, std::string_view noun,
                       size_t limit, const TextStyle& style) {
  const CountColumn counts(profile);
  const std::span<const Row> shown = rows.first(std::min(limit, rows.size()));
  const bool with_meanwhile = std::ranges::any_of(shown, [&](const Row& row) {
    constexpr double worth_a_column = 0.005;
    return share_of(profile, row.meanwhile) >= worth_a_column;
  });
  const InstructionsPerCycle ipc(profile);
  const bool with_ipc = ipc.is_known() && (noun == "function" || noun == "line");
  std::string text =
      style.paint(Tone::Faint, fmt::format("   Own {0}   Total {0}{1}{2}    {3}", counts.heading(),
                                           with_meanwhile ? "  Meanwhile" : "",
                                           with_ipc ? "    IPC" : "", capitalised(noun)));
  if (std::ranges::any_of(shown, [](const Row& row) { return row.frame.mine; })) {
    text += style.paint(Tone::Faint, fmt::format(" ({} is your code)", own_code_mark));
  }
  text += '\n';
  for (const Row& row : shown) {
    text +=
        fmt::format("{} {}  {} {}", style.share(share_of(profile, row.own)), counts.cell(row.own),
                    style.share(share_of(profile, row.total)), counts.cell(row.total));
    if (with_meanwhile) text += "     " + style.share(share_of(profile, row.meanwhile));
    if (with_ipc) text += fmt::format("{:>7}", ipc.text_through(is_in(row, noun == "line")));
    text += fmt::format("  {} {}\n", row.frame.mine ? own_code_mark : " ", style.frame(row.frame));
  }
  return text + more_rows_text(rows.size() - shown.size(), style);
}

std::string balance_text(const Profile& profile, std::span<const Row> rows, Label label,
                         size_t limit, const TextStyle& style) {
  constexpr size_t bar_width = 30;
  const CountColumn counts(profile);
  std::string text =
      style.paint(Tone::Faint, fmt::format(" Share {}  {:{}}  {}", counts.heading(), "", bar_width,
                                           capitalised(name_of(label)))) +
      '\n';
  const std::span<const Row> shown = rows.first(std::min(limit, rows.size()));
  for (const Row& row : shown) {
    const auto bar = static_cast<size_t>(std::lround(bar_width * row.own / rows.front().own));
    text += fmt::format("{} {}  {:{}}  {}\n", style.share(share_of(profile, row.own)),
                        counts.cell(row.own), std::string(bar, '#'), bar_width, row.text);
  }
  text += more_rows_text(rows.size() - shown.size(), style);
  const std::string verdict = imbalance_text(profile, rows, label);
  return verdict.empty() ? text : text + '\n' + verdict;
}

std::string more_rows_text(size_t left_out, const TextStyle& style) {
  if (left_out == 0) return {};
  const std::string rows = counted(static_cast<double>(left_out), "more row");
  return style.paint(Tone::Faint, fmt::format("... {}; --limit 0 shows all.", rows)) + '\n';
}

}  // namespace hotline
