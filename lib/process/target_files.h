#pragma once

#include <sys/types.h>

#include <string>

#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// The file system as a target sees it. It works for a target in a container, and after its exit.
class TargetFiles {
 public:
  enum class Links { Follow, Refuse };

  TargetFiles(UniqueFd root, UniqueFd mount_namespace);

  // Opens a regular file for reading. Links resolve inside the target's root. A FIFO or a device
  // is refused unopened. Links::Refuse applies to the last component.
  Result<UniqueFd> open(const std::string& path, Links links = Links::Follow) const;
  Result<std::string> read(const std::string& path, size_t limit) const;
  // Refuses what `user` may not read. A target names its own source files, so root must not read
  // for it what it could not read itself.
  Result<std::string> read_for(uid_t user, const std::string& path, size_t limit) const;
  bool exists(const std::string& path) const;

 private:
  Result<UniqueFd> resolve(const std::string& path, Links links) const;

  UniqueFd root_;
  UniqueFd mount_namespace_;
};

}  // namespace hotline
