#pragma once

#include <string>

#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// Opens a folder that the configuration names, creating it and its parents if needed. It follows
// only symbolic links that belong to root or the daemon's user, so other users cannot redirect it.
Result<UniqueFd> open_configured_folder(const std::string& path);

struct FileInFolder {
  UniqueFd folder;
  std::string name;
};

// Opens the folder that holds a configured file, with the same checks.
Result<FileInFolder> locate_configured_file(const std::string& path);

// Opens a subfolder, provided that the daemon owns it and it is not a symbolic link.
Result<UniqueFd> open_own_folder(int parent, const std::string& name);

}  // namespace hotline
