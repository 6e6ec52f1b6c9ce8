#include "report/diff/line_matching.h"

#include <algorithm>
#include <bitset>
#include <vector>

#include "base/hash_map.h"

namespace hotline {
namespace {

// The table of an alignment takes four bytes for each pair of lines.
constexpr size_t most_pairs = 4'000'000;
constexpr uint32_t score_of_equal_lines = 100;

// A line, with what is needed to compare it quickly.
struct Candidate {
  RecordedLine line;
  std::bitset<256> letter_pairs;  // Hashed.
  bool has_twin = false;          // Its text occurs just once on either side.
};

std::vector<Candidate> candidates_in(std::span<const RecordedLine> lines) {
  std::vector<Candidate> candidates;
  for (const RecordedLine& line : lines) {
    if (line.text.empty()) continue;
    Candidate& candidate = candidates.emplace_back(Candidate{line});
    for (size_t i = 1; i < line.text.size(); ++i) {
      candidate.letter_pairs.set(static_cast<uint8_t>(31 * line.text[i - 1] + line.text[i]));
    }
  }
  return candidates;
}

// These are the same line wherever they have moved.
std::map<uint32_t, uint32_t> match_twins(std::span<Candidate> before, std::span<Candidate> after) {
  StringMap<std::array<std::vector<Candidate*>, 2>> by_text;
  for (Candidate& each : before) by_text[std::string(each.line.text)][0].push_back(&each);
  for (Candidate& each : after) by_text[std::string(each.line.text)][1].push_back(&each);
  std::map<uint32_t, uint32_t> matches;
  for (const auto& [text, sides] : by_text) {
    if (sides[0].size() != 1 || sides[1].size() != 1) continue;
    sides[0][0]->has_twin = sides[1][0]->has_twin = true;
    matches[sides[0][0]->line.number] = sides[1][0]->line.number;
  }
  return matches;
}

// 0 if they cannot be the same line.
uint32_t score_of(const Candidate& one, const Candidate& other) {
  if (one.line.text == other.line.text) {
    return score_of_equal_lines + (one.line.is_sampled == other.line.is_sampled ? 1 : 0);
  }
  if (one.has_twin || other.has_twin || !one.line.is_sampled || !other.line.is_sampled) return 0;
  const size_t shared = (one.letter_pairs & other.letter_pairs).count();
  const size_t either = (one.letter_pairs | other.letter_pairs).count();
  return 1 + static_cast<uint32_t>(score_of_equal_lines / 2 * shared / (either + 1));
}

// Needleman-Wunsch, without a cost for gaps.
void align(std::span<const Candidate> before, std::span<const Candidate> after,
           std::map<uint32_t, uint32_t>& matches) {
  std::vector<uint32_t> table((before.size() + 1) * (after.size() + 1));
  const auto best_from = [&](size_t i, size_t j) -> uint32_t& {
    return table[i * (after.size() + 1) + j];
  };
  for (size_t i = before.size(); i-- > 0;) {
    for (size_t j = after.size(); j-- > 0;) {
      best_from(i, j) = std::max({best_from(i + 1, j), best_from(i, j + 1),
                                  best_from(i + 1, j + 1) + score_of(before[i], after[j])});
    }
  }
  for (size_t i = 0, j = 0; i < before.size() && j < after.size();) {
    const uint32_t score = score_of(before[i], after[j]);
    if (score > 0 && best_from(i, j) == best_from(i + 1, j + 1) + score) {
      matches[before[i++].line.number] = after[j++].line.number;
    } else {
      ++(best_from(i, j) == best_from(i + 1, j) ? i : j);
    }
  }
}

}  // namespace

std::map<uint32_t, uint32_t> match_lines(std::span<const RecordedLine> before,
                                         std::span<const RecordedLine> after) {
  std::vector<Candidate> old_lines = candidates_in(before);
  std::vector<Candidate> new_lines = candidates_in(after);
  std::map<uint32_t, uint32_t> matches = match_twins(old_lines, new_lines);
  if (old_lines.size() * new_lines.size() <= most_pairs) align(old_lines, new_lines, matches);
  return matches;
}

}  // namespace hotline
