#pragma once

#include <memory>
#include <vector>

#include "jit/jit_source.h"

namespace hotline {

// Finds the JIT sources of one process, and keeps its address space in step with them.
class JitTracker {
 public:
  // The tracker of a child that has just forked off.
  JitTracker fork() const;

  // For a runtime with a source of its own.
  void add(std::unique_ptr<JitSource> source);

  // Call for each executable mapping, after it has entered `process.code`.
  void mapped(Process& process, const CodeRegion& region);
  // Call before unwinding each sample. Polls when it is due.
  void advance(Process& process, Timestamp time);
  // Call when a sample of `time` met anonymous code that no source had claimed. True if
  // `process.code` has changed, so that unwinding again may get further.
  bool look_again(Process& process, Timestamp time);
  // Call when the process has ended or a profile is due: some runtimes write their map at exit.
  void catch_up(Process& process);

  std::vector<Advice> advice() const;

 private:
  std::vector<std::unique_ptr<JitSource>> sources_;
};

}  // namespace hotline
