#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "profile/profile.h"

namespace hotline {

// A closing line if loops could not be measured, or else nothing.
std::string_view unmeasured_loops_note(const Profile& profile);

// What `annotate` says of loops. A loop that covers several lines is noted once, at its heaviest.
class LoopNotes {
 public:
  // Leaves out loops with less than this share of the profile.
  LoopNotes(const Profile& profile, double min_share);

  std::vector<std::string> at(const std::string& file, uint32_t line) const;

 private:
  std::map<std::pair<std::string, uint32_t>, std::vector<std::string>> notes_;
};

}  // namespace hotline
