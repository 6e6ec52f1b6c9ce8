#pragma once

#include <string>

#include "process/process.h"

namespace hotline {

// A process's place in a batch job. Each is empty, or is safe as part of a file name.
struct JobLabels {
  std::string job;
  std::string rank;
};

// From the environment, which the process's owner controls.
JobLabels job_labels_of(const Process& process);

}  // namespace hotline
