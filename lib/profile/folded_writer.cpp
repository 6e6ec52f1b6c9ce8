#include "profile/folded_writer.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "base/text.h"

namespace hotline {
namespace {

// Keeps readers from taking the start of a stack for a comment, or its end for a first count.
std::string unambiguous(std::string_view text) {
  std::string stack(trim(text));
  if (stack.empty()) return std::string(markers::unknown);
  if (stack.starts_with('#')) stack.insert(0, 1, '_');
  const size_t blank = stack.rfind(' ');
  if (blank != std::string::npos && parse_decimal(std::string_view(stack).substr(blank + 1))) {
    stack[blank] = '_';
  }
  return stack;
}

// The counts of each stack, by its text.
template <size_t Columns>
using FoldedTable = std::map<std::string, std::array<double, Columns>>;

template <size_t Columns>
void add_column(FoldedTable<Columns>& table, size_t column, const Profile& profile, double scale) {
  std::vector<std::string> texts;
  texts.reserve(profile.frames().size());
  for (const Frame& frame : profile.frames()) texts.push_back(frame_text(frame));

  std::string stack;
  for (const Profile::Entry& entry : profile.entries()) {
    stack.clear();
    for (const FrameId frame : profile.frames_of(entry.stack)) {
      if (!stack.empty()) stack += ';';
      stack += texts[static_cast<size_t>(frame)];
    }
    table[unambiguous(stack)][column] += profile.count_of(entry.cost.weight) * scale;
  }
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
  // As sort(1) has it, "a (b) 1" comes before "a 1".
  std::ranges::sort(lines);
  std::string text;
  for (const std::string& line : lines) (text += line) += '\n';
  return text;
}

}  // namespace

std::string to_folded(const Profile& profile) {
  FoldedTable<1> table;
  add_column(table, 0, profile, 1);
  return sorted_lines(std::move(table));
}

std::string to_folded(const Profile& before, const Profile& after) {
  const double samples_before = before.whole().samples;
  FoldedTable<2> table;
  add_column(table, 0, before, samples_before > 0 ? after.whole().samples / samples_before : 1);
  add_column(table, 1, after, 1);
  return sorted_lines(std::move(table));
}

}  // namespace hotline
