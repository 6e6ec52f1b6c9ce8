#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/result.h"
#include "base/unique_fd.h"
#include "runtimes/runtime.h"

namespace hotline {

// A child that runs the user's command. It is held before its exec(), so that the counters see its
// first instruction, and it owes us nothing afterwards: it runs on if we are killed.
class LaunchedCommand {
 public:
  // Call before starting threads or changing signals and limits, all of which the command would
  // inherit. If it is never released, the child ends without running anything.
  static Result<LaunchedCommand> hold(const std::vector<std::string>& command,
                                      const std::vector<HookVariable>& hooks);

  pid_t pid() const { return pid_; }

  // Lets it run. Fails if the command cannot start.
  Result<void> release();

  // Neither of these reaps it, so its pid stays its own and is safe to signal.
  bool has_ended() const;
  void await_end() const;
  // Reaps it. The status is as a shell gives it: 128 and the number for a signal.
  int take_exit_status() const;

 private:
  LaunchedCommand(std::string program, pid_t pid, UniqueFd channel)
      : program_(std::move(program)), pid_(pid), channel_(std::move(channel)) {}

  std::string program_;
  pid_t pid_;
  UniqueFd channel_;  // Carries the word to start one way, and a failed exec()'s errno the other.
};

}  // namespace hotline
