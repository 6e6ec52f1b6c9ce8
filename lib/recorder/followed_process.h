#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "access/access.h"
#include "base/advice_list.h"
#include "jit/jit_tracker.h"
#include "process/image_store.h"
#include "process/proc_directory.h"
#include "recorder/marker_tally.h"
#include "recorder/process_stacks.h"
#include "recorder/symbolizer.h"
#include "runtimes/pools/worker_pools.h"
#include "sampling/sampler.h"
#include "unwind/unwinder.h"

namespace hotline {

// What all the processes of one recorder share.
struct Pipeline {
  Access& access;
  const Host& host;
  std::unique_ptr<Sampler> sampler;
  Duration period = sampler->setup().period();
  OpenProfile open;
  Runtimes runtimes = make_runtimes();
  ImageStore images{access};
  Unwinder unwinder;
  Symbolizer symbolizer{std::bind_front(&Sampler::kernel_function_at, sampler.get()), runtimes,
                        open.keeps_internals};
  AdviceList advice;
  MarkerTally markers;
  // When a target last did something that must be looked into while it lasts.
  Timestamp last_news = host.now();
};

// One program of one process, from where we first see it to its exit() or exec(). It takes each of
// its samples from registers and stack bytes to the profile.
class FollowedProcess {
 public:
  // `known` is what is known without /proc, for a process that has ended by now. `files` may be
  // empty for the same reason.
  FollowedProcess(Pipeline& pipeline, Process known, ProcessFiles files, JitTracker jit = {});
  FollowedProcess(const FollowedProcess&) = delete;
  FollowedProcess& operator=(const FollowedProcess&) = delete;

  Process& process() { return process_; }
  const JitTracker& jit() const { return jit_; }
  std::map<pid_t, std::string>& threads() { return threads_; }
  // Asks the kernel, which is ahead of the event stream.
  bool has_exited() const;
  // Asks the kernel too: the name of the program that has replaced this one.
  std::optional<std::string> next_program() const;

  // Takes threads and mappings from /proc, for when their records came before us or were lost.
  void read_current_state();
  bool has_read_state_since(Timestamp time) const { return state_read_ > time; }
  void map_code(const Mapping& mapping);
  void rename_thread(pid_t tid, const std::string& name);
  void end_thread(pid_t tid);
  void advance_to(Timestamp time) {
    process_.code.advance_to(time);
    jit_.advance(process_, time);
  }
  void add_sample(const Event& event) { add_sample(event, user_stack(event)); }
  void add_sample_of_unknown_program(const Event& event) { add_sample(event, {.truncated = true}); }
  // Call after each batch of events.
  void end_batch();

  // Enters all that can be entered into the open profile.
  void settle();
  // The same for all that is left; nothing follows.
  void end();

 private:
  CallStack user_stack(const Event& event);
  CallStack named_frames(const NativeStack& native, size_t kernel_frames);
  void add_sample(const Event& event, CallStack stack);
  void enter(const CallStack& stack, pid_t tid, Cost cost);

  Pipeline& pipeline_;
  UniqueFd pidfd_;
  ProcDirectory proc_;
  Process process_;
  JitTracker jit_;
  uint64_t jit_version_ = 0;              // At the end of the last batch.
  std::map<pid_t, std::string> threads_;  // Their names.
  Timestamp state_read_;
  WorkerPools pools_;
  ProcessStacks stacks_;
  bool has_met_code_ = false;  // Whether any sample so far lay in known code.
};

}  // namespace hotline
