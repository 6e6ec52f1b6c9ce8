#pragma once

#include <sys/types.h>

#include <string>

#include "base/bounded_cache.h"
#include "process/process.h"
#include "profile/frame.h"
#include "profile/ownership/owner_overrides.h"
#include "profile/ownership/ownership.h"
#include "runtimes/call.h"

namespace hotline {

// What the processes of one recording must agree on.
struct SharedStyle {
  OwnerOverrides overrides;
  UserProject project;
  pid_t target = 0;  // The first process that was followed.
  // By true path. A file keeps its first name, though processes work in different folders.
  BoundedCache<std::string, std::string> file_names{size_t{1} << 14};
};

// Turns the Calls of one process into Frames, with short file names and an owner.
class FrameStyle {
 public:
  FrameStyle(const Process& process, SharedStyle& shared);

  Frame frame_for(const Call& call);

 private:
  std::string short_name_of(const std::string& path);

  const Process& process_;
  SharedStyle& shared_;
  Ownership ownership_;
};

}  // namespace hotline
