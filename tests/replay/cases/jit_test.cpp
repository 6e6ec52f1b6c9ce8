// The names of generated code, which come by another road than the samples and at other times.

#include <gtest/gtest.h>

#include "tests/replay/support/edits.h"
#include "tests/replay/support/replay.h"
#include "tests/replay/support/runs.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

constexpr const char* generated_code = R"(_\[j\]$|\(anonymous\)$)";

// early() runs "old". Then "new" takes its address, and late() runs that. Last, a forked child runs
// "inherited", which its parent announced.
class JitSources : public testing::TestWithParam<const char*> {
 protected:
  Capture capture_ = capture_named(GetParam());
  pid_t child_ = events_of<ThreadStarted>(capture_).front().pid;
};
INSTANTIATE_TEST_SUITE_P(Each, JitSources, testing::Values("perf_map", "jitdump", "gdb_list"),
                         [](const auto& source) { return source.param; });

TEST_P(JitSources, EachSampleHasTheNameOfItsTime) {
  const Stacks stacks = Stacks(replay(capture_)).of_process(capture_.pid);
  SCOPED_TRACE(stacks);
  expect_step(stacks.through({"^early ", "^old |^new "}));
  expect_step(stacks.through({"^late ", "^old |^new "}));

  // Only a jitdump tells the time of a change. For the others it lies between two moments.
  const Timestamp changed = samples_through(capture_, {"^late "}).front().time;
  const auto next = std::ranges::upper_bound(capture_.moments, changed, {}, &Moment::time);
  const double uncertain = count_samples(capture_, between(std::prev(next)->time, next->time));
  const double wrong = stacks.through({"^early ", "^new "}).samples() +
                       stacks.through({"^late ", "^old "}).samples();
  EXPECT_LE(wrong, GetParam() == std::string_view("jitdump") ? 0 : uncertain);
  EXPECT_LT(uncertain, samples_in_step / 2);
}

TEST_P(JitSources, CodeAnnouncedBeforeAndAfterAttachingHasNames) {
  Replay replay(capture_);
  replay.skip_to(samples_through(capture_, {"^early "}).front().time);
  ASSERT_TRUE(replay.recorder().attach(capture_.pid));
  const Stacks stacks = Stacks(replay.finish()).of_process(capture_.pid);
  EXPECT_GT(stacks.through({"^main ", "^early ", "^old "}).samples(), samples_in_step / 2)
      << stacks;
  EXPECT_GT(stacks.through({"^main ", "^late ", "^new "}).samples(), samples_in_step / 2) << stacks;
  EXPECT_EQ(stacks.through({"anonymous"}).samples(), 0) << stacks;
}

TEST_P(JitSources, AForkedChildKeepsItsParentsNames) {
  const Stacks stacks = Stacks(replay(capture_)).of_process(child_).through({generated_code});
  expect_step(stacks);
  EXPECT_EQ(stacks.share({"^early ", "^inherited "}), 1) << stacks;
}

TEST(LateNames, AMapWrittenAtExitNamesTheEarlierSamples) {
  Capture capture = capture_named("pool");
  const Stacks stacks = Stacks(replay(capture)).of_thread(capture.pid);
  SCOPED_TRACE(stacks);
  expect_step(stacks.through({"^main ", "^for_generated ", "^one "}));
  expect_step(stacks.through({"^main ", "^for_generated ", "^two "}));
}

TEST(LateNames, ThatNeverComeAreCounted) {
  Capture capture = capture_named("pool");
  delay_file(capture, "perf-", Timestamp::max());
  const Profile profile = replay(capture);
  const Stacks unnamed = Stacks(profile).through({"^for_generated ", R"(^\[unknown\] \(anon)"});
  expect_step(unnamed, 4);
  EXPECT_GE(profile.metadata.quality.unnamed_samples, unnamed.samples());
}

TEST(LateNames, AnAnnouncementWrittenInPiecesCountsOnceItIsWhole) {
  const Stacks stacks = Stacks(replay(capture_named("pieces"))).through({generated_code});
  expect_step(stacks.through({"^late "}));
  EXPECT_EQ(stacks.through({"^late "}).share({"^whole_line "}), 1) << stacks;
  EXPECT_GT(stacks.through({"^early "}).samples(), samples_in_step);
  EXPECT_EQ(stacks.through({"^early "}).share({"^whole_record "}), 1) << stacks;
}

TEST(ClosedMemory, LeavesTheCodeOfAGdbListUnnamedAndSaysWhy) {
  Replay replay(capture_named("gdb_list"));
  replay.host().refuses_memory = true;
  replay.launch();
  const Stacks stacks(replay.finish());
  expect_step(stacks.through({R"(^\[unknown\] \(anonymous\)$)"}), 3);
  EXPECT_TRUE(replay.advises("so JIT code and Python frames have no names"));
}

}  // namespace
}  // namespace hotline
