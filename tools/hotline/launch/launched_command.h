#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/result.h"
#include "base/unique_fd.h"
#include "runtimes/runtime.h"

namespace hotline {

// A child process that runs the user's command. It waits before its exec() until the counters are
// attached, so that they see its first instruction. It keeps running if we are killed.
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
  // Reaps it. As in a shell, the status after a fatal signal is 128 plus the signal's number.
  int take_exit_status() const;

 private:
  LaunchedCommand(std::string program, pid_t pid, UniqueFd channel)
      : program_(std::move(program)), pid_(pid), channel_(std::move(channel)) {}

  std::string program_;
  pid_t pid_;
  UniqueFd channel_;  // We send a byte to start it; it sends back errno if exec() fails.
};

}  // namespace hotline
