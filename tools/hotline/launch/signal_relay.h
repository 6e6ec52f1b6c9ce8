#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "base/result.h"
#include "tools/hotline/launch/signal_inbox.h"
#include "tools/hotline/launch/signal_witness.h"

namespace hotline {

// Makes sure that a launched command gets each signal exactly once, as it would without Hotline. A
// signal sent to us alone is forwarded. One sent to the process group or to a whole job has reached
// the command already, and is not: a second Ctrl-C would interrupt the checkpoint that the first
// began.
class SignalRelay {
 public:
  // Call before starting threads. The child `pid` must not be reaped while the relay exists.
  static Result<std::unique_ptr<SignalRelay>> start(pid_t pid,
                                                    const std::vector<std::string>& command);

  SignalRelay(pid_t pid, SignalWitness in_group, SignalWitness outside_group);
  ~SignalRelay();

  // Whether a signal has come that ends the recording.
  bool is_stop_requested() const { return is_stop_requested_; }

 private:
  void relay_until_closed();
  void handle(const SignalInbox::Signal& signal);
  bool has_reached_command(int number, Timestamp since) const;

  const pid_t pid_;
  const SignalWitness in_group_;
  const SignalWitness outside_group_;
  Timestamp inbox_was_empty_ = Clock::now();  // Every pending signal arrived after this.
  const SignalInbox inbox_;
  std::atomic<bool> is_stop_requested_ = false;
  std::atomic<bool> is_closing_ = false;
  // A thread of its own, so that the command does not wait while we read symbols or write files.
  std::thread thread_;
};

}  // namespace hotline
