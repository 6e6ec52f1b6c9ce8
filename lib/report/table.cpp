#include "report/table.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "report/threads/balance.h"

namespace hotline {
namespace {

// A column of sample counts, as wide as its heading or the profile's whole.
class CountColumn {
 public:
  explicit CountColumn(const Profile& profile)
      : profile_(profile),
        with_fractions_(profile.has_fractions()),
        width_(
            std::max(title.size(), count_text(profile.whole().samples, with_fractions_).size())) {}

  std::string heading() const { return fmt::format("{:>{}}", title, width_); }

  std::string cell(double weight) const {
    return fmt::format(
        "{:>{}}", weight > 0 ? count_text(profile_.count_of(weight), with_fractions_) : "", width_);
  }

 private:
  static constexpr std::string_view title = "samples";

  const Profile& profile_;
  bool with_fractions_;
  size_t width_;
};

}  // namespace

std::string table_text(const Profile& profile, std::span<const Row> rows, std::string_view noun,
                       size_t limit, const TextStyle& style) {
  const CountColumn counts(profile);
  const std::span<const Row> shown = rows.first(std::min(limit, rows.size()));
  const bool with_meanwhile = has_meanwhile(shown);
  std::string text =
      style.paint(Tone::Faint, fmt::format("   Own {0}   Total {0}{1}    {2}", counts.heading(),
                                           with_meanwhile ? "  Meanwhile" : "", capitalised(noun)));
  if (std::ranges::any_of(shown, [](const Row& row) { return row.frame.mine; })) {
    text += style.paint(Tone::Faint, fmt::format(" ({} is your code)", own_code_mark));
  }
  text += '\n';
  for (const Row& row : shown) {
    text +=
        fmt::format("{} {}  {} {}", style.share(share_of(profile, row.own)), counts.cell(row.own),
                    style.share(share_of(profile, row.total)), counts.cell(row.total));
    if (with_meanwhile) text += "     " + style.share(share_of(profile, row.meanwhile));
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
