#pragma once

#include "base/hash_map.h"
#include "profile/profile.h"

namespace hotline {

// The files, modules and programs that have another name in a later run. A name that only the first
// run has is paired with the one that only the second has and that holds most of the same code.
class Renaming {
 public:
  Renaming(const Profile& before, const Profile& after);

  // A frame of the first run, with the names of the second.
  Frame applied_to(Frame frame) const;

 private:
  StringMap<std::string> files_;
  StringMap<std::string> modules_;
  StringMap<std::string> programs_;
};

}  // namespace hotline
