#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/rows.h"
#include "report/text_style.h"

namespace hotline {

// How a row's share of its profile differs between two profiles.
struct Change {
  Frame frame;
  double before = 0;
  double after = 0;
  bool is_noise = false;  // Sampling alone could have made the difference.
};

// The largest real change first, and noise after all that is real.
std::vector<Change> changes_between(const Profile& before, const Profile& after, Grouping grouping,
                                    Measure measure);

// `title` heads the names: "Own share by function".
std::string changes_text(std::span<const Change> changes, std::string_view title, size_t limit,
                         const TextStyle& style);

}  // namespace hotline
