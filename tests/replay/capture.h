#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "sampling/event.h"

namespace hotline {

// Pieces of a file or of memory, by where each starts. What lies between them reads as zeros.
using Extents = std::map<uint64_t, std::string>;

struct CapturedFile {
  uint64_t size = 0;
  Extents content;
  Timestamp modified;
};

// What /proc showed of a process.
struct CapturedProcess {
  uint32_t execs = 0;                          // Each exec() gives the process new memory.
  std::map<std::string, std::string> entries;  // By name in /proc/PID: "maps", "task/7/stat".
  std::map<std::string, std::string> links;    // "exe" and "cwd".
  Extents memory;                              // The pages that changed since the moment before.
};

// The machine as it was when the sampler handed over one batch of events.
struct Moment {
  Timestamp time;
  Timestamp events_until;  // The time of the batch's last event. Events lag behind the machine.
  std::map<pid_t, CapturedProcess> processes;  // All that were alive.
  std::map<std::string, CapturedFile> files;   // Those that changed since the moment before.
  bool recorder_runs = true;                   // Otherwise the batch waits for a later moment.
};

// One run of a workload: the events, and all that a recorder can ask about its processes.
struct Capture {
  pid_t pid = 0;  // Of the workload, which at the first moment is about to call exec().
  uint32_t frequency = 0;
  Timestamp boot;  // From when /proc counts the start times of processes.
  // In time order. They include a snapshot of each thread that slept just after each moment, and
  // for some captures samples of sleep. A replay hands those over only if the recorder asks.
  std::vector<Event> events;
  std::vector<Moment> moments;
  CapturedFile vdso;
  std::map<Address, std::string> kernel_functions;  // For tests that give samples kernel frames.

  Duration period() const { return Duration(std::chrono::seconds(1)) / frequency; }
};

// The sample that answers Sampler::request_snapshot().
inline bool is_snapshot(const Event& event) {
  const auto* sample = std::get_if<Sample>(&event.what);
  return sample != nullptr && sample->off_cpu && sample->weight == 0;
}

// Both throw if they fail.
Capture read_capture(const std::string& path);
void write_capture(const Capture& capture, const std::string& path);

}  // namespace hotline
