#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/hash_map.h"
#include "jit/jit_source.h"

namespace hotline {

// Finds the JIT sources of one process, and keeps its address space in step with them. A process
// that has no anonymous code costs nothing.
class JitTracker {
 public:
  // The tracker of a child that has just forked off. Call advance() first, so that the child
  // inherits all that its parent has announced.
  JitTracker fork() const;

  // For a runtime with a source of its own.
  void add(std::unique_ptr<JitSource> source);

  // Call for each executable mapping, after it has entered `process.code`.
  void mapped(Process& process, const CodeRegion& region);
  // Call before unwinding each sample. Polls unless the last poll came after `time`.
  void advance(Process& process, Timestamp time);
  // Call when a sample taken at `time` passes through anonymous code that no source has announced.
  // Polls again, and returns true if `process.code` has changed, so that unwinding may get further.
  bool look_again(Process& process, Timestamp time);
  // Call when the process has ended or a profile is due: some runtimes write their map at exit.
  void catch_up(Process& process);

  // Changes whenever code comes or goes.
  uint64_t version() const { return timeline_.version(); }
  std::vector<Advice> advice() const;

 private:
  enum class Effort { Routine, Thorough };

  void find_sources(const Process& process);
  void poll(Process& process, Effort effort);

  std::vector<std::unique_ptr<JitSource>> sources_;
  CodeTimeline timeline_;
  std::optional<Timestamp> last_poll_;
  Timestamp last_thorough_poll_;

  bool generates_code_ = false;
  bool saw_unannounced_code_ = false;  // Since the last poll.
  bool sought_new_sources_ = false;    // In the last poll.
  bool has_perf_map_source_ = false;
  HashSet<Address> unsearched_modules_;  // By where they are mapped.
  HashSet<Address> gdb_descriptors_;
  HashSet<std::string> jitdump_paths_;
};

}  // namespace hotline
