#pragma once

#include <sys/types.h>

#include <optional>
#include <span>

#include "base/hash_map.h"
#include "jit/jit_tracker.h"
#include "recorder/deep_stack_history.h"
#include "recorder/pipeline.h"
#include "runtimes/runtime.h"

namespace hotline {

// Unwinds the samples of one process, with all that it takes beyond one walk of the kernel's copy:
// JIT code that has just appeared, and stacks that are deeper than the copy.
class StackWalker {
 public:
  StackWalker(Pipeline& pipeline, Process& process, JitTracker& jit)
      : pipeline_(pipeline), process_(process), jit_(jit) {}

  // Nothing if the sample shows no user-space code of this program. The result holds until the next
  // walk in any process.
  std::optional<UnwoundSample> unwind(const Event& event);
  void forget_thread(pid_t tid) {
    deep_threads_.erase(tid);
    stack_tops_.erase(tid);
  }

 private:
  struct DeepThread {
    DeepStackHistory history;
    // The last call of Sampler::watch_deep_stack() for the thread: its argument, and its time.
    Address top;
    Timestamp told;
  };

  const NativeStack& walk(const Sample& sample, Bytes stack);
  // These take a walk that has ended at the end of the sample's copy.
  void continue_for_interpreter(UnwoundSample& unwound);
  void continue_if_unchanged(UnwoundSample& unwound);
  size_t hash_of(std::span<const NativeFrame> frames);
  void note_stack_top(const Event& event, const NativeStack& walk);
  void watch_main_stack(const Event& event);
  void watch_deep_stack(const Event& event, Address top);

  Pipeline& pipeline_;
  Process& process_;
  JitTracker& jit_;
  bool has_met_code_ = false;  // Whether any sample so far lay in known code.
  HashMap<pid_t, DeepThread> deep_threads_;
  HashMap<pid_t, Address> stack_tops_;  // As told to Sampler::set_stack_top().
};

}  // namespace hotline
