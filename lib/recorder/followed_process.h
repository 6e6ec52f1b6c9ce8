#pragma once

#include <sys/types.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "attribution/observation.h"
#include "jit/jit_tracker.h"
#include "process/proc_directory.h"
#include "recorder/naming/stack_interner.h"
#include "recorder/pipeline.h"
#include "recorder/repeated_samples.h"
#include "recorder/stack_walker.h"
#include "recorder/task_shares.h"
#include "recorder/usage_meter.h"

namespace hotline {

// One program of one process, from where we first see it to its exit() or exec(). It turns each of
// its samples from registers and stack bytes into an observation.
class FollowedProcess {
 public:
  // `known` is what is known without /proc, for a process that has ended by now. `files` may be
  // empty for the same reason.
  FollowedProcess(Pipeline& pipeline, Process known, ProcessFiles files, JitTracker jit = {});
  FollowedProcess(const FollowedProcess&) = delete;
  FollowedProcess& operator=(const FollowedProcess&) = delete;

  // Call one of these before the first sample, unless no ancestor of the process is followed.
  void set_parent(const FollowedProcess& parent);
  void set_previous_program(const FollowedProcess& previous);

  Process& process() { return process_; }
  const Labels& labels() const { return any_thread_.labels; }
  const JitTracker& jit() const { return jit_; }
  std::map<pid_t, std::string>& threads() { return threads_; }
  UsageMeter& usage() { return usage_; }
  MemorySubject as_memory_subject();
  // Call if the process was running before it was followed.
  void set_predates_recording() { predates_recording_ = true; }
  // Asks the kernel, which is ahead of the event stream.
  bool has_exited() const;
  // Asks the kernel too: the name of the program that has replaced this one.
  std::optional<std::string> next_program() const;

  // Takes threads and mappings from /proc, for when their records came before us or were lost.
  void read_current_state();
  bool has_read_state_since(Timestamp time) const { return state_read_ > time; }
  void map_code(const Mapping& mapping);
  void rename_thread(pid_t tid, const std::string& name);
  void end_thread(pid_t tid, Timestamp time);
  void advance_to(Timestamp time) {
    process_.code.advance_to(time);
    jit_.advance(process_, time);
  }
  void add_sample(const Event& event);
  void add_sample_of_unknown_program(const Event& event) {
    observe(event, intern(event, {.truncated = true}));
  }
  void add_side_sample(const Event& event, const SideSample& side);
  void add_kernel_time(const Event& event, const KernelTime& kernel);
  void add_cpu_time(Timestamp time, Duration used);
  // Call after each batch of events.
  void end_batch();

  // Names the code that its JITs have announced only after it was sampled.
  void give_late_names();
  // Nothing follows.
  void end();

 private:
  struct NamedThread {
    std::shared_ptr<const ObservedThread> thread;
    uint64_t names_version = 0;
  };

  CallStack name_frames(const NativeStack& native);
  CallStack stack_of(const Event& event, Sample sample, bool stands_for_time);
  CallStack whole_stack_of(const Event& event, Sample sample);
  const RepeatedSamples::Known* find_repeated(const Event& event);
  RepeatedSamples::Known intern(const Event& event, CallStack calls);
  void observe(const Event& event, const RepeatedSamples::Known& known);
  void add_kernel_frames(const Sample& sample, CallStack& calls);
  void add_main_task_snapshots_before(Timestamp time);
  std::string thread_name(pid_t tid, const std::string& in_kernel) const;
  std::shared_ptr<const ObservedThread> observed_thread(pid_t tid);

  Pipeline& pipeline_;
  UniqueFd stat_;
  ProcDirectory proc_;
  Process process_;
  JitTracker jit_;
  uint64_t jit_version_ = 0;              // At the end of the last batch.
  std::map<pid_t, std::string> threads_;  // Their names.
  Timestamp state_read_;
  UsageMeter usage_;
  bool predates_recording_ = false;

  StackWalker walker_{pipeline_, process_, jit_};
  RepeatedSamples repeats_;
  bool has_new_samples_ = false;  // In this batch.
  std::deque<Event> main_task_snapshots_;
  TaskShares task_shares_{pipeline_.period};

  StackInterner interner_;
  ObservedThread any_thread_;  // What its threads have in common.
  HashMap<pid_t, NamedThread> observed_threads_;
  // Runtimes read names ahead of the events, so it is enough to ask them once in each batch.
  uint64_t names_version_ = 0;
  // Its last time in the kernel is reported after its exit.
  std::shared_ptr<const ObservedThread> last_ended_thread_;
};

}  // namespace hotline
