#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "recorder/followed_process.h"

namespace hotline {

// The processes that a recorder follows, kept in step with the event stream through fork, exec and
// exit.
class ProcessTree {
 public:
  using OnChild = std::function<void(pid_t child, pid_t parent)>;

  ProcessTree(Pipeline& pipeline, OnChild on_child)
      : pipeline_(pipeline), on_child_(std::move(on_child)) {}

  Result<void> attach(pid_t pid);
  Result<void> await_exec(pid_t pid);
  void detach(pid_t pid);

  void apply(std::span<const Event> events);
  // Ends the processes whose exit record was lost: those that had already exited at the previous
  // call. Call it regularly, once all events from before the previous call have been applied.
  void reap();

  // As the methods of UsageMeter, for each live process.
  void read_usage();
  void report_usage(ProfileBuilder& profile) const;
  void restart_usage();

  // In the order in which they were first followed.
  std::vector<MemorySubject> memory_subjects() const;

  void give_late_names();
  void end_all();

  std::vector<pid_t> pids() const;
  // Adds the advice of the live processes. One that ends puts its advice into the pipeline.
  void collect_advice(AdviceList& advice) const;

 private:
  // An exec() that /proc shows but the events have not reached. /proc is ahead of the events, so
  // its record may still arrive.
  struct PendingExec {
    std::string name;
    Timestamp noticed;
    // Records were lost, perhaps the one of this exec(). Until `noticed`, a sample may then be of
    // either program.
    bool may_be_lost = false;
  };

  struct Member {
    std::unique_ptr<FollowedProcess> process;
    pid_t counters_owner = 0;  // The process for which its counters were opened.
    pid_t attached_as = 0;     // The argument of the attach() that led to it.
    bool had_exited = false;   // At the last reap().
    std::optional<PendingExec> pending_exec;
  };

  Result<void> follow(pid_t pid, pid_t attached_as, FollowFrom from);
  void announce_program(const Member& member) const;
  void attach_descendants(pid_t pid);
  ProcessFiles open_if_alive(pid_t pid);
  Member* find_or_add(const Event& event);
  Member& apply_lost_exec(Member& member, Timestamp time);
  Member* add_without_fork(pid_t pid, pid_t parent_pid);
  void read_current_state(Member& member);
  void replace_program(Member& member, std::string name);
  void end(pid_t pid);

  void apply(const Event& event, const Sample& sample);
  void apply(const Event& event, const SideSample& side);
  void apply(const Event& event, const KernelTime& kernel);
  void apply(const Event& event, const CpuTimeUsed& used);
  void apply(const Event& event, const CodeMapped& mapped);
  void apply(const Event& event, const ThreadStarted& started);
  void apply(const Event& event, const ThreadRenamed& renamed);
  void apply(const Event& event, const Executed& executed);
  void apply(const Event& event, const ThreadExited& exited);
  void apply(const Event& event, const RecordsLost& lost);
  void apply(const Event& event, const RanUnobserved& unobserved);

  Pipeline& pipeline_;
  OnChild on_child_;
  std::map<pid_t, Member> members_;
  std::map<pid_t, size_t> counter_users_;  // How many members each owner's counters serve.
  std::map<pid_t, Timestamp> detached_;    // Since when each has had its events ignored.
};

}  // namespace hotline
