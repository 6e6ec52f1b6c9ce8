#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>

#include "base/clock.h"

namespace hotline {

// Holds signals until they are asked for, so that none interrupts a recording or a write. Create
// it before any thread, which must inherit the mask.
class SignalInbox {
 public:
  struct Signal {
    int number = 0;
    bool from_terminal = false;  // Then our whole process group has had it.
  };

  SignalInbox(std::initializer_list<int> numbers);

  std::optional<Signal> receive(Duration timeout = {}) const;

 private:
  sigset_t numbers_{};
};

}  // namespace hotline
