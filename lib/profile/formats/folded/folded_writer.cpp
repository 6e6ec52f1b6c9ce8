#include "profile/formats/folded/folded_writer.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "base/text.h"
#include "profile/formats/limits.h"

namespace hotline {
namespace {

// Escapes a stack, so that no reader mistakes its start for a comment or a byte order mark, or a
// number at its end for a count.
std::string unambiguous(std::string_view text) {
  std::string stack(trim(text));
  if (stack.empty()) return std::string(markers::unknown);
  if (stack.starts_with('#') || stack.starts_with("\uFEFF")) stack.insert(0, 1, '_');
  const size_t blank = stack.rfind(' ');
  if (blank != std::string::npos && parse_decimal(std::string_view(stack).substr(blank + 1))) {
    stack[blank] = '_';
  }
  return stack;
}

// The counts of each stack, by its text.
template <size_t Columns>
using FoldedTable = std::map<std::string, std::array<double, Columns>>;

// The size of the text of all stacks that have a weight.
double spelled_size(const Profile& profile, std::span<const std::string> texts,
                    std::span<const double> weights) {
  std::vector<double> lengths(profile.stack_count());
  double size = 0;
  for (size_t index = 1; index < lengths.size(); ++index) {
    const auto stack = static_cast<StackId>(index);
    lengths[index] =
        lengths[static_cast<size_t>(profile.caller_of(stack))] +
        static_cast<double>(texts[static_cast<size_t>(profile.leaf_of(stack))].size() + 1);
    if (weights[index] > 0) size += lengths[index];
  }
  return size;
}

template <size_t Columns>
Result<void> add_column(FoldedTable<Columns>& table, size_t column, const Profile& profile,
                        double scale) {
  std::vector<std::string> texts;
  texts.reserve(profile.frames().size());
  for (const Frame& frame : profile.frames()) texts.push_back(frame_text(frame));
  std::vector<double> weights(profile.stack_count());
  for (const Profile::Entry& entry : profile.entries()) {
    weights[static_cast<size_t>(entry.stack)] += entry.cost.weight;
  }
  if (spelled_size(profile, texts, weights) > profile_limits::written_folded_bytes) {
    return failure("the folded text would be over the limit of {} MiB",
                   profile_limits::written_folded_bytes >> 20)
        .with_fix("Write a .pb.gz file instead, or keep fewer stacks with --focus.");
  }

  std::string stack;
  for (size_t index = 0; index < weights.size(); ++index) {
    if (weights[index] <= 0) continue;
    stack.clear();
    for (const FrameId frame : profile.frames_of(static_cast<StackId>(index))) {
      if (!stack.empty()) stack += ';';
      stack += texts[static_cast<size_t>(frame)];
    }
    table[unambiguous(stack)][column] += profile.count_of(weights[index]) * scale;
  }
  return {};
}

template <size_t Columns>
std::string sorted_lines(FoldedTable<Columns> table) {
  std::array<double, Columns> carried{};  // What rounding has left over so far.
  std::vector<std::string> lines;
  while (!table.empty()) {
    auto row = table.extract(table.begin());
    bool any = false;
    for (size_t column = 0; column < Columns; ++column) {
      const double exact = row.mapped()[column];
      const double count = exact > 0 ? std::floor(exact + carried[column] + 0.5) : 0;
      carried[column] += exact - count;
      any |= count > 0;
      row.key() += fmt::format(" {:.0f}", std::max(0.0, count));
    }
    if (any) lines.push_back(std::move(row.key()));
  }
  // Whole lines are compared, as sort(1) does: "a (b) 1" comes before "a 1".
  std::ranges::sort(lines);
  size_t size = 0;
  for (const std::string& line : lines) size += line.size() + 1;
  std::string text;
  text.reserve(size);
  for (const std::string& line : lines) (text += line) += '\n';
  return text;
}

}  // namespace

Result<std::string> to_folded(const Profile& profile) {
  FoldedTable<1> table;
  if (auto added = add_column(table, 0, profile, 1); !added) return added.error();
  return sorted_lines(std::move(table));
}

Result<std::string> to_folded(const Profile& before, const Profile& after,
                              std::optional<double> scale) {
  const double samples_before = before.whole().samples;
  FoldedTable<2> table;
  if (!scale) scale = samples_before > 0 ? after.whole().samples / samples_before : 1;
  if (auto added = add_column(table, 0, before, *scale); !added) return added.error();
  if (auto added = add_column(table, 1, after, 1); !added) return added.error();
  return sorted_lines(std::move(table));
}

}  // namespace hotline
