// From sampled faults and pagemap to the bytes of each stack at the peak. The stacks are captured
// ones, and the memory is made up, so that the truth is exact.

#include <gmock/gmock.h>

#include "profile/operations/value_choice.h"
#include "tests/replay/support/made_up_heap.h"
#include "tests/replay/support/runs.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

class MemoryAtThePeak : public testing::Test {
 protected:
  // A spaced fault stands for this many MiB.
  static constexpr double resolution = 2;

  // Scans are spaced by the CPU time that they take, so a slow machine needs a long pause.
  void stand_still() { scene.skip(1min); }

  static RecorderOptions options() { return {.sampler = {.memory = true}}; }

  static Stacks peak_in(const Profile& profile) {
    return Stacks(with_memory_as_weight(profile).value());
  }
  Stacks peak() { return peak_in(replay(scene.capture(), options())); }

  static double mebibytes_in(const Stacks& stacks, const FramePatterns& patterns = {}) {
    return stacks.through(patterns).samples() / (1 << 20);
  }

  FamilyRun run;
  Event first = samples_through(run.capture, {"^alone "}).front();
  Event second = samples_through(run.capture, {"^late "}).front();
  Scene scene{run.capture};
  MadeUpHeap heap{scene, run.parent};
};

TEST_F(MemoryAtThePeak, IsSplitBetweenTheLinesThatTouchedOneMapping) {
  heap.map({0, 64});
  heap.touch({0, 30}, first);
  heap.touch({30, 12}, second);
  stand_still();
  const Stacks stacks = peak();
  EXPECT_EQ(mebibytes_in(stacks), 42) << "the rest is only reserved";
  EXPECT_NEAR(mebibytes_in(stacks, {"^alone "}), 30, resolution) << stacks;
  EXPECT_NEAR(mebibytes_in(stacks, {"^late "}), 12, resolution) << stacks;
}

TEST_F(MemoryAtThePeak, CountsHugePagesInFullThoughFewFaultsAreSampled) {
  heap.map({0, 58});
  heap.map({60, 14});
  heap.touch({0, 58}, first, MadeUpHeap::Pages::Huge);
  heap.touch({60, 14}, second, MadeUpHeap::Pages::Huge);
  stand_still();
  const Stacks stacks = peak();
  EXPECT_EQ(mebibytes_in(stacks, {"^alone "}), 58) << stacks;
  EXPECT_EQ(mebibytes_in(stacks, {"^late "}), 14) << stacks;
}

TEST_F(MemoryAtThePeak, LeavesOutWhatWasFreedBeforeAndKeepsWhatWasFreedAfter) {
  heap.map({0, 40});
  heap.touch({0, 16}, first);
  stand_still();
  heap.free({0, 16});
  heap.touch({0, 40}, second);
  stand_still();
  heap.free({0, 36});
  stand_still();
  const Stacks stacks = peak();
  EXPECT_EQ(mebibytes_in(stacks), 40);
  EXPECT_NEAR(mebibytes_in(stacks, {"^late "}), 40, resolution) << stacks;
}

TEST_F(MemoryAtThePeak, GoesToTheSystemCallThatFilledIt) {
  heap.map({0, 8});
  heap.map({12, 32});
  heap.touch({0, 8}, first);
  stand_still();
  heap.fill_in_kernel({12, 32}, second);
  stand_still();
  const Stacks stacks = peak();
  EXPECT_EQ(mebibytes_in(stacks, {"^alone "}), 8) << stacks;
  EXPECT_EQ(mebibytes_in(stacks, {"^main ", R"(^\[kernel\])"}), 32) << stacks;
}

TEST_F(MemoryAtThePeak, CountsWhatAChildSharesOnce) {
  heap.map({0, 48});
  heap.touch({0, 24}, first);
  stand_still();
  MadeUpHeap of_child = heap.fork(run.child);
  of_child.touch({32, 16}, samples_through(run.capture, {"^in_child "}).front());
  stand_still();
  const Stacks stacks = peak();
  EXPECT_EQ(mebibytes_in(stacks.of_process(run.parent), {"^alone "}), 24) << stacks;
  EXPECT_EQ(mebibytes_in(stacks.of_process(run.child), {"^in_child "}), 16) << stacks;
  EXPECT_EQ(mebibytes_in(stacks), 40);
}

TEST_F(MemoryAtThePeak, StaysWithItsLineInLaterWindows) {
  heap.map({0, 20});
  heap.touch({0, 20}, first);
  stand_still();
  const Timestamp window_end = scene.now();
  stand_still();

  Replay recording(scene.capture(), options());
  recording.launch();
  recording.run_until(window_end);
  EXPECT_EQ(mebibytes_in(peak_in(recording.recorder().profile_so_far()), {"^alone "}), 20);
  EXPECT_EQ(mebibytes_in(peak_in(recording.recorder().take_profile()), {"^alone "}), 20);
  EXPECT_EQ(mebibytes_in(peak_in(recording.finish()), {"^alone "}), 20);
}

// Attribution holds a child's samples back for a while, and a save cannot wait for that.
TEST_F(MemoryAtThePeak, DoesNotGoBackToAFreedTemporaryAfterASave) {
  heap.map({0, 64});
  stand_still();
  MadeUpHeap of_child = heap.fork(run.child);
  const Event in_child = samples_through(run.capture, {"^in_child "}).front();
  Event temporary = first;
  temporary.pid = temporary.tid = run.child;
  of_child.touch({0, 16}, temporary);
  of_child.free({0, 16});
  of_child.touch({0, 40}, in_child, MadeUpHeap::Pages::Huge);
  scene.skip(200ms);
  const Timestamp saved = scene.now();
  stand_still();
  of_child.touch({40, 24}, in_child, MadeUpHeap::Pages::Huge);
  stand_still();

  Replay recording(scene.capture(), options());
  recording.launch();
  recording.run_until(saved);
  recording.recorder().profile_so_far();
  const Stacks stacks = peak_in(recording.finish());
  EXPECT_EQ(mebibytes_in(stacks, {"^in_child "}), 64) << stacks;
}

TEST_F(MemoryAtThePeak, IsMarkedIfItPredatesTheAttach) {
  heap.map({0, 20});
  heap.touch({0, 20}, first);
  stand_still();
  const Timestamp attached = scene.now();
  stand_still();

  Replay recording(scene.capture(), options());
  recording.skip_to(attached);
  ASSERT_TRUE(recording.recorder().attach(run.parent));
  const Stacks stacks = peak_in(recording.finish());
  EXPECT_EQ(mebibytes_in(stacks, {R"(^\[before recording\]$)"}), 20) << stacks;
}

}  // namespace
}  // namespace hotline
