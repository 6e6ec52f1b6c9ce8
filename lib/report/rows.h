#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "profile/activity/activity.h"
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
  ActivityMix activities;  // Of `total`, if they were asked for.

  double weight(Measure measure) const { return measure == Measure::Own ? own : total; }
};

// These are sorted by own weight, which adds up to the profile's whole: what the filters emptied or
// put out of focus is the row markers::filtered.
std::vector<Row> rows_by(const Profile& profile, Grouping grouping,
                         const Activities* activities = nullptr);
std::vector<Row> rows_by(const Profile& profile, Label label);
std::vector<Row> rows_by_activity(const Profile& profile);
// Frames are one group if `representative` gives them the same text.
std::vector<Row> rows_by(const Profile& profile,
                         const std::function<Frame(const Frame&)>& representative,
                         const Activities* activities = nullptr);

// Julia's operators and array accesses are functions too, and would head every table. This leaves
// their time to the functions that use them.
Profile without_julia_primitives(const Profile& profile);

// "python", or "compile 60%, import 30%".
std::string activity_note(const ActivityMix& activities);

bool has_meanwhile(std::span<const Row> rows);

// The heaviest first; ties go by the other measure, and then by text.
void sort_rows(std::vector<Row>& rows, Measure measure);

}  // namespace hotline
