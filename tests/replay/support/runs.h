#pragma once

#include <gtest/gtest.h>

#include "tests/replay/support/edits.h"
#include "tests/replay/support/replay.h"

// What the workloads of the captures are known to do.
namespace hotline {

// Each step of a workload takes 0.12 s of CPU time.
inline constexpr double samples_in_step = 60;

// The periods do not begin with the step, and an ordinary user's samples leave out the kernel.
inline void expect_step(const Stacks& stacks, int steps = 1) {
  EXPECT_NEAR(stacks.samples(), steps * samples_in_step, steps * samples_in_step / 10) << stacks;
}

// tests/workloads/replay/family.c
struct FamilyRun {
  Capture capture = capture_named("family");
  std::vector<Event> starts = events_of<ThreadStarted>(capture);

  pid_t parent = capture.pid;
  pid_t thread = starts.at(0).tid;
  pid_t child = starts.at(1).pid;
  pid_t program = starts.at(2).pid;  // The child that runs `second`.
  Timestamp thread_started = starts.at(0).time;
  Timestamp child_started = starts.at(1).time;
  Timestamp program_started = starts.at(2).time;
};

// One process runs setarch, `first`, `second` and `second` again, without address randomisation.
struct ExecsRun {
  Capture capture = capture_named("execs");
  std::vector<Event> execs = events_of<Executed>(capture);

  Timestamp first_began = execs.at(1).time;
  Timestamp second_began = execs.at(2).time;
  Timestamp second_began_again = execs.at(3).time;

  double samples_of_first() const {
    return count_samples(capture, between(first_began, second_began));
  }
  double samples_of_second() const { return count_samples(capture, after(second_began)); }
};

}  // namespace hotline
