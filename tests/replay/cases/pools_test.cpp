// The work of a pool's threads goes under the stack that launched it, or under none.

#include <gtest/gtest.h>

#include "tests/replay/support/edits.h"
#include "tests/replay/support/replay.h"
#include "tests/replay/support/runs.h"
#include "tests/replay/support/scene.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

constexpr const char* worker_marker = R"(^\[worker\]$)";

class Pool : public testing::Test {
 protected:
  // A sample of one thread at work in `function`.
  Event sample_of(pid_t tid, const std::string& function) const {
    const std::vector<Event> samples = samples_through(capture_, {function});
    return *std::ranges::find(samples, tid, &Event::tid);
  }

  Capture capture_ = capture_named("pool");
  pid_t launcher_ = capture_.pid;
  pid_t worker_ = events_of<ThreadStarted>(capture_).front().tid;
};

TEST_F(Pool, WorkIsUnderItsOwnLauncher) {
  const Stacks stacks = Stacks(replay(capture_)).of_thread(worker_);
  SCOPED_TRACE(stacks);
  for (const std::string region : {"first ", "second "}) {
    const Stacks work = stacks.through({"^for_" + region});
    expect_step(work);
    const FramePatterns joined = {"^main ", "^launch_" + region, worker_marker, "^for_" + region};
    EXPECT_GT(work.share(joined), 0.8);
    EXPECT_EQ(work.share(joined), work.share({"^launch_"}));
  }
}

TEST_F(Pool, ALauncherThatSleepsIsFoundByItsSnapshots) {
  const Stacks work = Stacks(replay(capture_)).through({"^for_worker_alone "});
  expect_step(work);
  EXPECT_GT(work.share({"^main ", "^launch_and_sleep "}), 0.6) << work;

  std::erase_if(capture_.events, is_snapshot);
  const Stacks unproven = Stacks(replay(capture_)).through({"^for_worker_alone "});
  expect_step(unproven);
  EXPECT_EQ(unproven.share({worker_marker}), 0) << unproven;
}

TEST_F(Pool, AWorkerKeepsItsNameAfterItHasExited) {
  const Stacks work = Stacks(replay(capture_)).of_thread(worker_).through({"^for_"});
  expect_step(work, 5);
  EXPECT_EQ(work.of_threads_named("worker").samples(), work.samples()) << work;
}

TEST_F(Pool, CodeThatIsNamedLateStaysApartOnAWorker) {
  const Stacks stacks = Stacks(replay(capture_)).of_thread(worker_);
  SCOPED_TRACE(stacks);
  expect_step(stacks.through({"^for_generated ", "^one "}));
  expect_step(stacks.through({"^for_generated ", "^two "}));
}

TEST_F(Pool, WorkBetweenTwoLaunchersSamplesAtDifferentSitesIsUnderNeither) {
  const Event work = sample_of(worker_, "^for_first ");
  Scene scene(capture_);
  scene.play(100ms, {sample_of(launcher_, "^for_first "), work})
      .play(20ms, {work})
      .play(100ms, {sample_of(launcher_, "^for_second ")});
  const Stacks stacks = Stacks(replay(scene.capture())).of_thread(worker_);
  EXPECT_EQ(stacks.samples(), 60);
  // The last sample of the first 50 comes after the launcher's.
  EXPECT_NEAR(stacks.through({"^launch_first ", worker_marker}).samples(), 49, 1) << stacks;
  EXPECT_EQ(stacks.through({"^launch_second "}).samples(), 0) << stacks;
}

TEST_F(Pool, WorkThatTwoThreadsMayHaveLaunchedIsUnderNeither) {
  const Event launching = sample_of(launcher_, "^for_first ");
  Event rival = launching;
  rival.tid = worker_ + 1;
  Scene scene(capture_);
  scene.add({.pid = launcher_, .tid = rival.tid, .what = ThreadStarted{launcher_, launcher_}})
      .play(100ms, {launching, rival, sample_of(worker_, "^for_first ")});
  const Stacks stacks = Stacks(replay(scene.capture())).of_thread(worker_);
  EXPECT_EQ(stacks.through({"^for_first "}).samples(), 50);
  EXPECT_EQ(stacks.share({worker_marker}), 0) << stacks;
}

TEST_F(Pool, ALauncherWhoseWalkEndsInThePoolDoesNotLinkTwoSites) {
  const Event work = sample_of(worker_, "^for_first ");
  Event cut_off = snapshots_through(capture_, {"^launch_and_sleep "}).back();
  auto& sample = std::get<Sample>(cut_off.what);
  sample.off_cpu = false;
  sample.stack = {};
  Scene scene(capture_);
  scene.play(20ms, {cut_off}).play(100ms, {sample_of(launcher_, "^for_first "), work});
  const Stacks stacks = Stacks(replay(scene.capture())).of_thread(worker_);
  EXPECT_NEAR(stacks.through({"^main ", "^launch_first ", worker_marker}).samples(), 49, 1)
      << stacks;
}

// Two lines take turns to launch one region, several times in each sampling period.
TEST(ShortRegions, GetNoWrongLauncher) {
  const Capture& capture = capture_named("short_regions");
  const Stacks stacks(replay(capture));
  SCOPED_TRACE(stacks);
  const Stacks launcher = stacks.of_thread(capture.pid);
  const Stacks worker = stacks.of_thread(events_of<ThreadStarted>(capture).front().tid);
  const std::map<std::string, std::string> lines = {{"^for_first ", R"(regions\.c:26\))"},
                                                    {"^for_second ", R"(regions\.c:27\))"}};
  for (const auto& [work, line] : lines) {
    EXPECT_EQ(launcher.through({work}).share({line, work}), 1);
    EXPECT_GT(worker.through({work}).samples(), 10);
    EXPECT_EQ(worker.through({"^main ", work}).samples(), worker.through({line, work}).samples());
  }
}

}  // namespace
}  // namespace hotline
