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
  // Ends the processes whose exit record was lost, and repairs what other lost records told.
  // Call it now and then, with all events up to the previous call applied.
  void recover();

  void give_late_names();
  void end_all();

  std::vector<pid_t> pids() const;
  // Of the live processes. The others have left theirs in the pipeline.
  void collect_advice(AdviceList& advice) const;

 private:
  // A program that /proc has shown in a member's place. /proc is ahead of the event stream, which
  // may yet tell of that exec() at its own time.
  struct NextProgram {
    std::string name;
    Timestamp seen;
    bool may_have_begun = false;  // Records have been lost, so no sample is sure of its program.
  };

  struct Member {
    std::unique_ptr<FollowedProcess> process;
    pid_t counters_of = 0;  // The pid given to Sampler::follow() whose counters it has inherited.
    pid_t attached_as = 0;  // The pid given to attach() that brought it in.
    bool seen_exited = false;
    std::optional<NextProgram> next_program;
  };

  Result<void> follow(pid_t pid, pid_t attached_as, FollowFrom from);
  void attach_descendants(pid_t pid);
  ProcessFiles open_if_alive(pid_t pid);
  Member* find_or_adopt(const Event& event);
  Member& advance(Member& member, Timestamp time);
  Member* adopt(pid_t pid, pid_t parent_pid);
  void read_current_state(Member& member);
  void replace_program(Member& member, std::string name);
  void end(pid_t pid);

  void apply(const Event& event, const Sample& sample);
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
  std::map<pid_t, size_t> counter_users_;  // By Member::counters_of.
  std::map<pid_t, Timestamp> detached_;    // Whose events are to be passed over.
};

}  // namespace hotline
