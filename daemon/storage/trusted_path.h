#pragma once

#include <string>

#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// Opens a folder that the configuration names, and creates what is missing of it. Of symbolic
// links it follows only root's and our own, so no user can lead it elsewhere.
Result<UniqueFd> open_configured_folder(const std::string& path);

struct FileInFolder {
  UniqueFd folder;
  std::string name;
};

// The same for the folder that holds a file.
Result<FileInFolder> locate_configured_file(const std::string& path);

// Opens a folder within another, if it is ours and no link.
Result<UniqueFd> open_own_folder(int parent, const std::string& name);

}  // namespace hotline
