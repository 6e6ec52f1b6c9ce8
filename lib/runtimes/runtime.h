#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "jit/jit_tracker.h"
#include "process/process.h"
#include "runtimes/call.h"
#include "sampling/sampler.h"
#include "unwind/unwinder.h"

namespace hotline {

// What an image says of one address.
struct CodeSite {
  // The first process to be sampled at this address. The answer is reused for all the others.
  const Process& process;
  const CodeRegion& region;
  std::optional<Function> function;
  std::vector<SourceLocation> locations;  // Outermost first.
};

// A sample, and the walk of its native stack.
struct UnwoundSample {
  const Event& event;
  const NativeStack& walk;
  Bytes stack;  // What was walked, from the stack pointer up.
  // A stack that is deeper than the sample's copy is continued from InterpreterStack::later_stack.
  // Then this is the stack pointer of the outermost frame that the sample itself shows, and the
  // interpreter's runtime must confirm the frames beyond it or remove them. Otherwise it is zero.
  Address last_sampled_frame;
  // Whether a moment just after the sample would have been as fair a sample. That holds for time,
  // but a thread that has a page fault or a cache miss now may have none then.
  bool stands_for_time = true;

  const Sample& sample() const { return std::get<Sample>(event.what); }
  bool outran_its_copy() const {
    return walk.end == NativeStack::End::StackCut || last_sampled_frame != Address();
  }
};

// An environment variable that makes a runtime tell more.
struct HookVariable {
  std::string name;
  std::string value;
  // For a variable that holds a list, such as ':' for a search path or ' ' for options: `value` is
  // appended to it. Without a separator, a value that the user has set wins.
  std::optional<char> separator;
};

// What Hotline knows of one language runtime. Each step does nothing unless overridden. All calls
// come from the recorder's thread, in the order of events.
class Runtime {
 public:
  virtual ~Runtime() = default;

  // `data` is the installed share/hotline folder.
  virtual std::vector<HookVariable> hooks(const std::filesystem::path& /*data*/) const {
    return {};
  }

  // A file's code has entered `process.code`, or was there when we attached.
  virtual void mapped(Process& /*process*/, const CodeRegion& /*region*/, JitTracker& /*jit*/,
                      Sampler& /*sampler*/) {}
  // The child has its parent's code, and mapped() is not called for that.
  virtual void forked(const Process& /*parent*/, Process& /*child*/, Sampler& /*sampler*/) {}
  // By exit() or exec().
  virtual void ended(const Process& /*process*/, Sampler& /*sampler*/) {}

  // Whether describe() marks all the region's code internal, so that its debug info can stay
  // unread. For an interpreter built with LTO, reading it takes longer than all else in a
  // recording.
  virtual bool skips_debug_info(const Process& /*process*/, const CodeRegion& /*region*/) {
    return false;
  }

  // Called once for each distinct address of an image, or without debug info for each function.
  // `calls` comes as native code would be named, outermost first, at least one; if the code is this
  // runtime's, it rewrites them.
  virtual void describe(const CodeSite& /*site*/, std::vector<Call>& /*calls*/) {}

  // Called for each sample, with its native user frames in `stack`, internal ones included.
  virtual void weave(const Process& /*process*/, const UnwoundSample& /*sample*/,
                     CallStack& /*stack*/) {}

  // The name that the program has given to a thread, which the kernel may not have been told.
  virtual std::optional<std::string> thread_name(const Process& /*process*/, pid_t /*tid*/) {
    return std::nullopt;
  }

  // The text of a source file that the program holds in memory only. Empty if there is none.
  virtual std::string source_in_memory(const Process& /*process*/, const std::string& /*path*/) {
    return {};
  }

  // For a runtime that switches between tasks on its threads. If the task that runs the main
  // program is waiting now, its registers and stack. Called after each batch of the process's
  // samples.
  virtual std::optional<Sample> read_waiting_main_task(const Process& /*process*/) {
    return std::nullopt;
  }

  // In place of weave(), for an interpreter's frames that come without a native stack. `stack`
  // starts empty, and stays so unless all the frames are known.
  virtual void weave_without_native(const Process& /*process*/, const InterpreterStack& /*read*/,
                                    CallStack& /*stack*/) {}

  // What the user could do for a better profile, going by what was seen.
  virtual std::vector<Advice> advice() const { return {}; }
};

// One of each, in the order in which they get their turn.
std::vector<std::unique_ptr<Runtime>> make_runtimes();

}  // namespace hotline
