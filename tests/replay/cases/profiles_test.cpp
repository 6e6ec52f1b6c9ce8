// What the recorder hands over: windows of a run, sleep, the kernel's frames, and its notes.

#include <gtest/gtest.h>

#include "tests/replay/support/edits.h"
#include "tests/replay/support/replay.h"
#include "tests/replay/support/runs.h"
#include "tests/replay/support/scene.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

TEST(Windows, HaveEachSampleOnceAndLeaveNoGap) {
  for (const auto& [name, capture] : all_captures()) {
    Replay replay(capture);
    replay.launch();
    std::vector<Profile> windows;
    while (replay.host().now() + 100ms < capture.moments.back().time) {
      replay.run_until(replay.host().now() + 50ms);
      windows.push_back(replay.recorder().take_profile());
    }
    windows.push_back(replay.finish());

    double samples = 0;
    auto next_start = windows.front().metadata.start;
    for (const Profile& window : windows) {
      samples += window.total().samples;
      EXPECT_EQ(window.metadata.start, next_start) << name;
      next_start += window.metadata.duration;
    }
    EXPECT_EQ(samples, count_samples(capture)) << name;
    EXPECT_EQ(next_start, replay.host().wall_now()) << name;
  }
}

TEST(Windows, EachNameTheirOwnFrames) {
  const FamilyRun run;
  Replay replay(run.capture);
  replay.launch();
  replay.run_until(samples_through(run.capture, {"^alone "})[20].time);
  Stacks stacks(replay.recorder().take_profile());
  stacks += Stacks(replay.finish());
  EXPECT_EQ(stacks.text(), Stacks(hotline::replay(run.capture)).text());
}

TEST(Windows, EachHaveTheLoopsThatRanInThem) {
  const FamilyRun run;
  Replay replay(run.capture);
  replay.launch();
  replay.run_until(samples_through(run.capture, {"^alone "})[40].time);
  const auto samples_in_loops = [](const Profile& profile) {
    double samples = 0;
    for (const auto& [place, line] : profile.loops.lines()) {
      for (const LoopTable::Loop& loop : line.loops)
        samples += loop.mix.calls == 0 ? loop.samples : 0;
    }
    return samples;
  };
  const double so_far = samples_in_loops(replay.recorder().profile_so_far());
  EXPECT_GT(so_far, 0);
  EXPECT_EQ(samples_in_loops(replay.recorder().take_profile()), so_far);
  EXPECT_EQ(so_far + samples_in_loops(replay.finish()),
            samples_in_loops(hotline::replay(run.capture)));
}

TEST(Labels, NameTheHostAndTheJob) {
  Capture capture = capture_named("family");
  for (Moment& moment : capture.moments) {
    for (auto& [pid, process] : moment.processes) process.entries["environ"] = "SLURM_JOB_ID=42";
  }
  const Stacks stacks(replay(capture));
  for (const Stacks::Stack& stack : stacks.all()) {
    EXPECT_EQ(stack.labels.host, "node1");
    EXPECT_EQ(stack.labels.job, "42");
  }
}

TEST(Sleep, CountsOnlyOnRequestAndUnderTheCallThatSlept) {
  const FamilyRun run;
  EXPECT_EQ(Stacks(replay(run.capture)).share({R"(^\[off-cpu\]$)"}), 0);

  const Stacks main =
      Stacks(replay(run.capture, {.sampler = {.wall = true}})).of_thread(run.parent);
  SCOPED_TRACE(main);
  // A wait lasts at least as long as the steps that it waits for.
  const auto slept_in = [&](const std::string& function) {
    return main.through({"^main ", function, R"(^\[off-cpu\]$)"}).samples() / samples_in_step;
  };
  EXPECT_GT(slept_in("^wait_for_thread "), 1.8);
  EXPECT_GT(slept_in("^wait_for_child "), 0.8);
  EXPECT_GT(slept_in("^wait_for_program "), 1.8);
}

class EditedSamples : public testing::Test {
 protected:
  Sample& sample() { return std::get<Sample>(event_.what); }

  // Of 50 samples like `event_`.
  Stacks play() {
    Scene scene(capture_);
    replay_.emplace(scene.play(100ms, {event_}).capture());
    replay_->launch();
    return Stacks(replay_->finish());
  }

  Capture capture_ = capture_named("family");
  Event event_ = samples_through(capture_, {"^alone "}).front();
  std::optional<Replay> replay_;
};

TEST_F(EditedSamples, KernelFramesLieUnderTheUsersStack) {
  const Address kernel(0xffff'ffff'8100'0000);
  capture_.kernel_functions = {{kernel, "clear_page"}, {kernel + 64, "page_fault"}};
  sample().kernel_frames = {kernel, kernel + 32, kernel + 64};
  const Stacks stacks = play();
  EXPECT_EQ(stacks.through({"^alone ", "^page_fault", R"(^\[unknown\])", "^clear_page"}).samples(),
            50)
      << stacks;
}

TEST_F(EditedSamples, AStackThatIsDeeperThanItsCopyIsMarkedAndExplained) {
  sample().stack = SharedArray(Bytes(sample().stack).first(8));
  EXPECT_EQ(play().through({"^family$", R"(^\[truncated\]$)", "^alone "}).samples(), 50);
  EXPECT_TRUE(replay_->advises("stacks have [truncated], because"));
  EXPECT_TRUE(replay_->advises("deeper than its copy"));
}

TEST_F(EditedSamples, OneWithoutRegistersStillCounts) {
  sample().registers = {};
  EXPECT_EQ(play().through({"^family$"}).samples(), 50);
}

TEST_F(EditedSamples, CodeWhoseFileIsGoneShowsAsOffsets) {
  event_ = samples_through(capture_, {"^late "}).front();
  delay_file(capture_, "liblate.so", Timestamp::max());
  const Stacks stacks = play();
  EXPECT_EQ(stacks.through({R"(^\[liblate\.so\+0x[0-9a-f]+\])"}).samples(), 50) << stacks;
  EXPECT_TRUE(replay_->advises("liblate.so was deleted or replaced"));
}

}  // namespace
}  // namespace hotline
