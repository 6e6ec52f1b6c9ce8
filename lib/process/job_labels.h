#pragma once

#include <string>

#include "process/process.h"

namespace hotline {

// A process's place in a batch job. Each is empty, or is safe as part of a file name.
struct JobLabels {
  std::string job;  // As the scheduler lists it. Task 3 of the array 4711 is "4711_3".
  std::string rank;
  // What names the job's files. It differs from `job` only in Slurm's arrays, where each task has
  // an id of its own: that which Slurm's %j stands for, and scripts have as $SLURM_JOB_ID.
  std::string job_id;
};

// Read from the process's environment, so the values are untrusted and are checked.
JobLabels job_labels_of(const Process& process);

// How many CPUs the scheduler has given the process's job on this host; 0 if it does not say.
uint32_t allotted_cpus_of(const Process& process);

}  // namespace hotline
