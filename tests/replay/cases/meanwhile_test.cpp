// What threads and children run goes under the call that waits for them.

#include <gtest/gtest.h>

#include "tests/replay/support/runs.h"

namespace hotline {
namespace {

constexpr const char* meanwhile_marker = R"(^\[meanwhile\]$)";

TEST(Meanwhile, EachStepIsUnderItsOwnWaitAndNoOther) {
  const Stacks stacks(replay(FamilyRun().capture));
  SCOPED_TRACE(stacks);
  for (const auto& [wait, work] :
       {std::pair("^wait_for_thread ", "^in_thread "), std::pair("^wait_for_child ", "^in_child "),
        std::pair("^wait_for_program ", "^before_exec ")}) {
    const Stacks step = stacks.through({work});
    expect_step(step);
    EXPECT_GT(step.share({wait, meanwhile_marker, work}), 0.7) << wait;
    EXPECT_EQ(step.share({wait}), step.share({"^wait_for_"})) << wait;
  }
  EXPECT_GT(stacks.through({"^wait_for_program ", meanwhile_marker, "^second$"}).samples(), 40);
}

TEST(Meanwhile, NothingMovesWithoutSnapshotsOfTheWaitingThread) {
  FamilyRun run;
  std::erase_if(run.capture.events, is_snapshot);
  const Stacks stacks(replay(run.capture));
  expect_step(stacks.through({"^in_thread "}));
  EXPECT_EQ(stacks.share({meanwhile_marker}), 0) << stacks;
}

}  // namespace
}  // namespace hotline
