#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "profile/profile.h"

namespace hotline {

// "vector loop, 256 of the CPU's 512 bits: 8 operations, 2 divisions".
std::string loop_text(const LoopMix& mix);

// A closing line if loops could not be measured, or else nothing.
std::string_view unmeasured_loops_note(const Profile& profile);

// What `annotate` says of loops. A loop that covers several lines is noted once, at its heaviest.
class LoopNotes {
 public:
  explicit LoopNotes(const Profile& profile);

  std::vector<std::string> at(const std::string& file, uint32_t line) const;

 private:
  std::map<std::pair<std::string, uint32_t>, std::vector<std::string>> notes_;
};

}  // namespace hotline
