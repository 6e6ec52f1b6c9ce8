#include "report/table.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include <fmt/core.h>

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

std::string capitalised(std::string_view word) {
  return static_cast<char>(std::toupper(word.front())) + std::string(word.substr(1));
}

std::string imbalance_text(std::span<const Row> rows, std::string_view noun) {
  double sum = 0;
  double count = 0;
  const Row* busiest = nullptr;
  for (const Row& row : rows) {
    if (row.frame.kind == FrameKind::Marker) continue;
    sum += row.own;
    ++count;
    if (busiest == nullptr || row.own > busiest->own) busiest = &row;
  }
  if (count < 2) return {};
  return fmt::format("\n{} {} has {:.2f} times the mean of {}.\n", capitalised(noun), busiest->text,
                     busiest->own / (sum / count), counted(count, noun));
}

}  // namespace

std::string table_text(const Profile& profile, std::span<const Row> rows, std::string_view noun,
                       size_t limit, const TextStyle& style) {
  const CountColumn counts(profile);
  std::string text = style.paint(Tone::Faint, fmt::format("   Own {0}   Total {0}    {1}",
                                                          counts.heading(), capitalised(noun)));
  text += style.paint(Tone::Faint, " (* is your code)") + '\n';
  const std::span<const Row> shown = rows.first(std::min(limit, rows.size()));
  for (const Row& row : shown) {
    text += fmt::format("{} {}  {} {}  {} {}\n", style.share(share_of(profile, row.own)),
                        counts.cell(row.own), style.share(share_of(profile, row.total)),
                        counts.cell(row.total), row.frame.mine ? '*' : ' ', style.frame(row.frame));
  }
  return text + more_rows_text(rows.size() - shown.size(), style);
}

std::string balance_text(const Profile& profile, std::span<const Row> rows, std::string_view noun,
                         size_t limit, const TextStyle& style) {
  constexpr size_t bar_width = 30;
  const CountColumn counts(profile);
  std::string text = style.paint(Tone::Faint, fmt::format(" Share {}  {:{}}  {}", counts.heading(),
                                                          "", bar_width, capitalised(noun))) +
                     '\n';
  const std::span<const Row> shown = rows.first(std::min(limit, rows.size()));
  for (const Row& row : shown) {
    const auto bar = static_cast<size_t>(std::lround(bar_width * row.own / rows.front().own));
    text += fmt::format("{} {}  {:{}}  {}\n", style.share(share_of(profile, row.own)),
                        counts.cell(row.own), std::string(bar, '#'), bar_width, row.text);
  }
  return text + more_rows_text(rows.size() - shown.size(), style) + imbalance_text(rows, noun);
}

std::string more_rows_text(size_t left_out, const TextStyle& style) {
  if (left_out == 0) return {};
  const std::string rows = counted(static_cast<double>(left_out), "more row");
  return style.paint(Tone::Faint, fmt::format("... {}; --limit 0 shows all.", rows)) + '\n';
}

}  // namespace hotline
