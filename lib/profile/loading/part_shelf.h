#pragma once

#include <functional>
#include <list>
#include <map>
#include <string>
#include <utility>

#include "base/result.h"
#include "profile/profile.h"

namespace hotline {

// Holds any number of named profiles. Only the few that were used last are kept as they are. The
// rest are kept as their files would be, which takes a thirtieth of the memory.
class PartShelf {
 public:
  using Visit = std::function<void(const std::string& name, Profile)>;

  // Empty for a new name. It is valid until the next call.
  Result<Profile*> open(const std::string& name);
  // Hands the profiles over, one at a time.
  Result<void> drain(const Visit& visit);
  bool empty() const { return open_.empty(); }

 private:
  std::list<std::pair<std::string, Profile>> open_;  // The latest first.
  std::map<std::string, std::string> packed_;
};

}  // namespace hotline
