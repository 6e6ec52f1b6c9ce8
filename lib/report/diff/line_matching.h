#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string_view>

namespace hotline {

struct RecordedLine {
  uint32_t number = 0;
  std::string_view text;  // Without its indentation.
  bool is_sampled = false;
};

// For each line of a function before an edit, its number afterwards, if it is still there. Both
// lists are in order, and have gaps. A sampled line whose text has changed is matched with the most
// similar sampled line between the same neighbours.
std::map<uint32_t, uint32_t> match_lines(std::span<const RecordedLine> before,
                                         std::span<const RecordedLine> after);

}  // namespace hotline
