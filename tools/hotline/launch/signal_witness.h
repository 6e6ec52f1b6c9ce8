#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// A signal does not say who else received it. A witness is a child process that only records the
// signals that it gets. Nobody signals it on purpose, so any that reaches it was sent to a group.
class SignalWitness {
 public:
  enum class Group { Ours, ItsOwn };

  // Call before starting threads. In `ps` it has the name of `command`, so that `pkill` signals it
  // whenever it signals the command, and not when it signals only Hotline.
  static Result<SignalWitness> start(Group group, const std::vector<std::string>& command);

  SignalWitness(SignalWitness&&) = default;
  ~SignalWitness();

  // Whether it has had this signal since `time`. It then forgets that it has.
  bool take_signal(int number, Timestamp time) const;

 private:
  SignalWitness(pid_t pid, UniqueFd channel) : pid_(pid), channel_(std::move(channel)) {}

  pid_t pid_;
  UniqueFd channel_;  // We send a signal's number; it replies with when that signal last came.
};

}  // namespace hotline
