#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/hash_map.h"
#include "process/process.h"
#include "profile/frame.h"
#include "runtimes/call.h"

namespace hotline {

// Puts Calls in the terms of one process's user: short paths, and a verdict on whose code it is.
class FrameStyle {
 public:
  explicit FrameStyle(const Process& process);

  Frame frame_for(Call call);

 private:
  std::string shown_path(std::string_view path) const;
  bool is_installed(std::string_view path);
  bool is_in_environment(std::string_view folder);
  bool is_mine(const Call& call);

  std::shared_ptr<const TargetFiles> files_;
  std::string working_directory_;  // With a closing slash, like the depots.
  std::vector<std::string> julia_depots_;
  StringMap<bool> environment_folders_;
};

}  // namespace hotline
