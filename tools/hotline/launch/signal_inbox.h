#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "base/clock.h"

namespace hotline {

// Blocks the signals that would kill us and queues them to be read, so that none loses a recording
// or interrupts a write. Create it before any thread, since threads must inherit the signal mask.
class SignalInbox {
 public:
  struct Signal {
    int number = 0;
    pid_t sender = 0;         // 0 for the kernel, and for a process outside our PID namespace.
    bool is_ignored = false;  // We were started with it ignored, as nohup does with SIGHUP.
    bool is_own_cpu_limit = false;
  };

  SignalInbox();

  std::optional<Signal> receive(Duration timeout = {}) const;
  // Reads all pending signals, and says whether any of them asks us to stop.
  bool receive_stop_request() const;
  static void discard(int number);

 private:
  sigset_t numbers_{};
};

}  // namespace hotline
