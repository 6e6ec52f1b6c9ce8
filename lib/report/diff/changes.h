#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/rows.h"
#include "report/text_style.h"

namespace hotline {

// What two runs are compared by: seconds, each one's shares of its own whole, or memory.
enum class Scale : uint8_t { Time, Share, Memory };

// As --scale and JSON have it.
std::string_view name_of(Scale scale);

// A row's cost in one run.
struct Amount {
  double share = 0;
  double absolute = 0;  // Seconds, or bytes of memory.

  double in(Scale scale) const { return scale == Scale::Share ? share : absolute; }
};

struct Change {
  Frame frame;
  Amount before;
  Amount after;
  bool is_noise = false;  // Chance alone could have made the difference.
};

struct Comparison {
  Scale scale = Scale::Share;
  Amount before;  // Of the whole runs.
  Amount after;
  std::vector<Change> changes;  // The largest real change first, and noise after all that is real.
};

Comparison compare(const Profile& before, const Profile& after, Grouping grouping, Measure measure,
                   Scale scale);

// `title` heads the names: "Own time by function".
std::string changes_text(const Comparison& comparison, std::string_view title, size_t limit,
                         const TextStyle& style);
std::string changes_json(const Comparison& comparison, size_t limit);

}  // namespace hotline
