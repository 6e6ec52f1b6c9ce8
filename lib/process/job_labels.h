#pragma once

#include <string>

#include "process/process.h"

namespace hotline {

// A process's place in a batch job. Each is empty, or is safe as part of a file name.
struct JobLabels {
  std::string job;
  std::string rank;
};

// Read from the process's environment, so the values are untrusted and are checked.
JobLabels job_labels_of(const Process& process);

}  // namespace hotline
