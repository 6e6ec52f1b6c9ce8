#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// A signal does not say who else it was sent to. A witness is a child that does nothing but note
// the signals that it gets. Nobody addresses it, so whatever reaches it was sent to many.
class SignalWitness {
 public:
  enum class Group { Ours, ItsOwn };

  // Call before starting threads. In `ps` it shows `command` and not our name, so that a search by
  // name finds it along with the command, and never along with us alone.
  static Result<SignalWitness> start(Group group, const std::vector<std::string>& command);

  SignalWitness(SignalWitness&&) = default;
  ~SignalWitness();

  // Whether it has had this signal since `time`. It then forgets that it has.
  bool take_signal(int number, Timestamp time) const;

 private:
  SignalWitness(pid_t pid, UniqueFd channel) : pid_(pid), channel_(std::move(channel)) {}

  pid_t pid_;
  UniqueFd channel_;  // Carries a signal's number one way, and when it last came the other.
};

}  // namespace hotline
