// What threads and children run goes under the call that waits for them.

#include <gtest/gtest.h>

#include "tests/replay/support/runs.h"
#include "tests/replay/support/scene.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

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

TEST(Meanwhile, OldTimeInTheKernelGoesUnderTheLineThatWaitedWhenItsStackWasSeen) {
  const Capture family = capture_named("family");
  const Event working = samples_through(family, {"^in_child "}).front();
  const auto& entered = std::get<Sample>(working.what);
  const auto evidence = std::make_shared<KernelEvidence>(KernelEvidence{
      .stack = {entered.registers.sp(), {entered.stack.begin(), entered.stack.end()}},
      .earlier = entered});
  const Event earlier_wait = snapshots_through(family, {"^wait_for_thread "}).front();
  const Event later_wait = snapshots_through(family, {"^wait_for_child "}).front();

  Scene scene(family);
  scene.play(400ms, {earlier_wait, working}).play(200ms, {later_wait, working});
  scene.add({{}, working.pid, working.tid, KernelTime{3 * scene.period(), evidence, 400ms}});
  scene.play(200ms, {later_wait, working});
  const Stacks kernel = Stacks(replay(scene.capture())).through({R"(^\[kernel\]$)"});
  EXPECT_EQ(kernel.samples(), 3);
  EXPECT_EQ(kernel.share({"^wait_for_child ", meanwhile_marker}), 1) << kernel;
}

}  // namespace
}  // namespace hotline
