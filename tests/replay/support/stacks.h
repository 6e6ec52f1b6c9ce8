#pragma once

#include <sys/types.h>

#include <iosfwd>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace hotline {

// Regular expressions for frames, outermost first: {"^main ", R"(^\[worker\]$)"}.
using FramePatterns = std::vector<std::string>;

// The stacks of a profile, for a test to select from and to count.
class Stacks {
 public:
  struct Stack {
    std::vector<std::string> frames;  // As folded files show them, from the process's name on.
    Labels labels;
    double samples = 0;
  };

  Stacks() = default;
  explicit Stacks(const Profile& profile);

  // Those with frames that match in this order. Other frames may lie between them.
  Stacks through(const FramePatterns& patterns) const;
  Stacks of_process(pid_t pid) const;
  Stacks of_thread(pid_t tid) const;
  Stacks of_threads_named(const std::string& name) const;

  double samples() const;
  // The part of the samples, from 0 to 1, that through() selects. NaN if there are none at all.
  double share(const FramePatterns& patterns) const {
    return through(patterns).samples() / samples();
  }
  const std::vector<Stack>& all() const { return stacks_; }

  Stacks& operator+=(const Stacks& more);
  // Sorted lines of "TID FRAME;FRAME... SAMPLES".
  std::string text() const;

 private:
  template <class Predicate>
  Stacks where(Predicate is_selected) const;

  std::vector<Stack> stacks_;
};

std::ostream& operator<<(std::ostream& out, const Stacks& stacks);

}  // namespace hotline
