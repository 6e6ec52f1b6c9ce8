#pragma once

#include <sys/types.h>

#include <vector>

#include "cli/command_line.h"
#include "recorder/recorder.h"

namespace hotline {

// What to sample and how: the options that `record` and `top` share.
struct RecordOptions {
  std::vector<pid_t> pids;
  RecorderOptions recorder;

  void declare(CommandLine& line);
  void declare_pids(CommandLine& line);
};

}  // namespace hotline
