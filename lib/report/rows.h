#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "profile/label.h"
#include "profile/profile.h"

namespace hotline {

enum class Grouping : uint8_t { Function, Line, Module };
enum class Measure : uint8_t { Own, Total };

// The cost of a function, a line, a module or a label's value, as weights: Profile::count_of()
// turns them into samples.
struct Row {
  Frame frame;       // Stands for the group.
  std::string text;  // Of that frame; no two rows share it.
  double own = 0;    // Of the samples whose innermost frame is in the group.
  double total = 0;  // Of those with any frame in it, each sample once.
  // The part of `total` that other threads ran while the group only waited.
  double meanwhile = 0;

  double weight(Measure measure) const { return measure == Measure::Own ? own : total; }
};

// These are sorted by own weight, which adds up to the profile's whole: what the filters emptied or
// put out of focus is the row markers::filtered.
std::vector<Row> rows_by(const Profile& profile, Grouping grouping);
std::vector<Row> rows_by(const Profile& profile, Label label);
// Frames are one group if `representative` gives them the same text.
std::vector<Row> rows_by(const Profile& profile,
                         const std::function<Frame(const Frame&)>& representative);

bool has_meanwhile(std::span<const Row> rows);

// The heaviest first; ties go by the other measure, and then by text.
void sort_rows(std::vector<Row>& rows, Measure measure);

}  // namespace hotline
