#pragma once

#include <sys/types.h>

#include <vector>

#include "access/direct_access.h"
#include "jit/jit_tracker.h"
#include "process/image_store.h"
#include "process/proc_directory.h"

namespace hotline {

// A process as the recorder would know it, but read from /proc while it stands still.
class StoppedProcess {
 public:
  explicit StoppedProcess(pid_t pid);

  // Reads what has been mapped or compiled since the last call.
  const Process& refresh();
  // As much of a stack as the BPF sampler would copy.
  std::vector<std::byte> stack_from(Address sp) const;

 private:
  DirectAccess access_;
  ImageStore images_{access_};
  ProcDirectory proc_;
  Process process_;
  JitTracker jit_;
};

}  // namespace hotline
