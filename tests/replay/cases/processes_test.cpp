// Threads, forks and execs, when no record is lost.

#include <ranges>

#include <gmock/gmock.h>

#include "tests/replay/support/edits.h"
#include "tests/replay/support/replay.h"
#include "tests/replay/support/runs.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

TEST(EveryCapture, HasEachSampleInTheProfileOnce) {
  for (const auto& [name, capture] : all_captures()) {
    const Profile profile = replay(capture);
    EXPECT_EQ(profile.total().samples, count_samples(capture)) << name;
    EXPECT_EQ(profile.total().weight, profile.metadata.quality.counted_weight) << name;
    EXPECT_LT(Stacks(profile).share({R"(^\[truncated\]$)"}), 0.03) << name << Stacks(profile);
  }
}

TEST(EveryCapture, GivesTheSameProfileEachTime) {
  for (const auto& [name, capture] : all_captures()) {
    EXPECT_EQ(Stacks(replay(capture)).text(), Stacks(replay(capture)).text()) << name;
  }
}

TEST(Family, EachStepIsUnderItsCallersInItsOwnProcess) {
  const FamilyRun run;
  const Stacks stacks(replay(run.capture));
  SCOPED_TRACE(stacks);
  expect_step(stacks.of_thread(run.parent).through({"^family$", "^main ", "^alone "}));
  expect_step(stacks.of_thread(run.thread).through({"^family$", "^run_thread ", "^in_thread "}));
  expect_step(stacks.of_process(run.child).through({"^family$", "^in_child "}));
  expect_step(stacks.of_process(run.program).through({"^family$", "^before_exec "}));
  expect_step(stacks.of_process(run.program).through({"^second$", "^main ", "^second "}));
  expect_step(stacks.of_thread(run.parent).through({"^family$", "^main ", "^late "}));
}

TEST(Family, HasTheStackOfAMainThreadWatchedBeforeItIsDeep) {
  const FamilyRun run;
  Replay recording(run.capture);
  recording.launch();
  recording.finish();
  const Event shallow = samples_through(run.capture, {"^alone "}).front();
  const Address sp = std::get<Sample>(shallow.what).registers.sp();
  EXPECT_LT(recording.watched_stacks().at(run.parent) - sp, 4096);
  EXPECT_FALSE(recording.watched_stacks().contains(run.thread));
}

std::map<pid_t, Address> stack_tops_of(const Capture& capture) {
  Replay recording(capture);
  recording.launch();
  recording.finish();
  return recording.stack_tops();
}

TEST(Family, LosesNoFrameIfAThreadsCopiesEndAtTheTopThatWasFound) {
  FamilyRun run;
  const std::string whole = Stacks(replay(run.capture)).text();
  const std::map<pid_t, Address> tops = stack_tops_of(run.capture);
  ASSERT_THAT(tops, ElementsAre(Pair(run.thread, testing::Ne(Address()))));
  for (Event& event : run.capture.events) {
    auto* const sample = std::get_if<Sample>(&event.what);
    if (sample == nullptr || event.tid != run.thread) continue;
    sample->stack =
        SharedArray(Bytes(sample->stack).first(tops.at(run.thread) - sample->registers.sp()));
  }
  EXPECT_EQ(Stacks(replay(run.capture)).text(), whole);
  EXPECT_EQ(stack_tops_of(run.capture), tops);
}

TEST(Family, WithdrawsTheTopOfAStackThatHasFramesBeyondIt) {
  FamilyRun run;
  const Address top = stack_tops_of(run.capture).at(run.thread);
  auto samples = run.capture.events | std::views::filter([&](const Event& event) {
                   return event.tid == run.thread && std::holds_alternative<Sample>(event.what);
                 });
  auto& last = std::get<Sample>(samples.back().what);
  last.stack = {};
  last.registers.set(arch::stack_pointer, top.value());
  last.registers.set(arch::frame_pointer, top.value());
  EXPECT_EQ(stack_tops_of(run.capture).at(run.thread), Address());
}

TEST(Family, ASampleHasTheNameThatItsThreadHadThen) {
  const Stacks stacks(replay(capture_named("family")));
  expect_step(stacks.of_threads_named("family").through({"^before_renaming "}));
  expect_step(stacks.of_threads_named("helper").through({"^in_thread "}));
  EXPECT_EQ(stacks.of_threads_named("helper").share({"^before_renaming "}), 0);
}

TEST(Family, TimeInTheKernelThatIsReportedAfterAThreadsExitHasItsName) {
  FamilyRun run;
  const auto exit = std::ranges::find_if(run.capture.events, [&](const Event& event) {
    return event.tid == run.thread && std::holds_alternative<ThreadExited>(event.what);
  });
  ASSERT_NE(exit, run.capture.events.end());
  insert(run.capture,
         {exit->time + 1ms, run.parent, run.thread, KernelTime{.time = 3 * run.capture.period()}});
  const Stacks stacks(replay(run.capture));
  EXPECT_EQ(stacks.of_threads_named("helper").through({R"(^\[kernel\]$)"}).samples(), 3) << stacks;
}

TEST(Family, ARenamedProcessHasANewRootFromThenOn) {
  FamilyRun run;
  const std::vector<Event> alone = samples_through(run.capture, {"^alone "});
  insert(run.capture, {alone[9].time, run.parent, run.parent, ThreadRenamed{"solver"}});
  const Stacks stacks(replay(run.capture));
  EXPECT_EQ(stacks.through({"^family$", "^alone "}).samples(), 10) << stacks;
  EXPECT_EQ(stacks.through({"^solver$", "^alone "}).samples(), alone.size() - 10) << stacks;
}

TEST(Family, EachChildIsAnnouncedOnceAndTheCountersCloseWithTheLastProcess) {
  const FamilyRun run;
  std::vector<std::pair<pid_t, pid_t>> children;
  Replay replay(run.capture, {.on_child = [&](pid_t child, pid_t parent) {
                  children.emplace_back(child, parent);
                }});
  replay.launch();
  replay.run_until(run.child_started + 60ms);
  EXPECT_THAT(replay.recorder().processes(), ElementsAre(run.parent, run.child));
  EXPECT_THAT(replay.followed(), ElementsAre(run.parent));
  replay.run_until(run.capture.moments.back().time);
  EXPECT_THAT(replay.recorder().processes(), IsEmpty());
  EXPECT_THAT(replay.followed(), IsEmpty());
  EXPECT_THAT(children, ElementsAre(Pair(run.child, run.parent), Pair(run.program, run.parent)));
}

TEST(Family, ProcessesThatAreGoneBeforeTheirEventsArriveKeepTheirNames) {
  FamilyRun run;
  stall(run.capture, run.thread_started, run.capture.moments.back().time);
  const Stacks stacks(replay(run.capture));
  SCOPED_TRACE(stacks);
  expect_step(stacks.of_process(run.child).through({"^family$", "^in_child "}));
  expect_step(stacks.of_process(run.program).through({"^family$", "^before_exec "}));
  expect_step(stacks.of_process(run.program).through({"^second$", "^main ", "^second "}));
  expect_step(stacks.of_process(run.parent).through({"^main ", "^late "}));
}

TEST(Execs, ProgramsAtTheSameAddressesKeepTheirOwnNames) {
  const ExecsRun run;
  for (const bool is_late : {false, true}) {
    Capture capture = run.capture;
    // /proc then shows the last program while the events are still of the first.
    if (is_late) stall(capture, run.first_began, run.second_began_again + 60ms);
    const Stacks stacks(replay(capture));
    SCOPED_TRACE(stacks);
    EXPECT_EQ(stacks.through({"^first$"}).samples(), run.samples_of_first());
    EXPECT_EQ(stacks.through({"^second$"}).samples(), run.samples_of_second());
    expect_step(stacks.through({"^first$", "^main ", "^first "}));
    expect_step(stacks.through({"^second$", "^main ", "^second "}), 2);
  }
}

TEST(Attach, FindsTheCodeAndTheChildrenThatAreThere) {
  const FamilyRun run;
  Replay replay(run.capture);
  replay.skip_to(run.child_started + 30ms);
  const Timestamp attached = replay.host().now();
  ASSERT_TRUE(replay.recorder().attach(run.parent));
  ASSERT_TRUE(replay.recorder().attach(run.parent));  // Which changes nothing.
  EXPECT_THAT(replay.recorder().processes(), ElementsAre(run.parent, run.child));

  const Stacks stacks(replay.finish());
  EXPECT_EQ(stacks.samples(), count_samples(run.capture, after(attached)));
  EXPECT_GT(stacks.of_process(run.child).share({"^in_child "}), 0.9) << stacks;
  expect_step(stacks.through({"^second$", "^main ", "^second "}));
  EXPECT_THAT(replay.followed(), IsEmpty());
}

TEST(Attach, SaysWhichChildItMayNotFollow) {
  const FamilyRun run;
  Replay replay(run.capture);
  replay.host().refused_processes[run.child] = failure("it is another user's").caused_by(EACCES);
  replay.skip_to(run.child_started + 30ms);
  ASSERT_TRUE(replay.recorder().attach(run.parent));
  EXPECT_THAT(replay.recorder().processes(), ElementsAre(run.parent));
  EXPECT_TRUE(replay.advises("a child is left out: it is another user's"));
}

TEST(Attach, FailsForAProcessThatHasEnded) {
  const FamilyRun run;
  Replay replay(run.capture);
  replay.skip_to(run.program_started + 30ms);
  const auto attached = replay.recorder().attach(run.child);
  ASSERT_FALSE(attached);
  EXPECT_EQ(attached.error().system_code, ESRCH);
}

TEST(Detach, LeavesOutTheProcessAndItsLaterChildrenThoughTheirEventsGoOn) {
  const FamilyRun run;
  Replay replay(run.capture);
  replay.launch();
  replay.run_until(run.child_started + 60ms);
  replay.recorder().detach(run.parent);
  const auto samples = static_cast<double>(replay.recorder().progress().samples);
  EXPECT_THAT(replay.followed(), IsEmpty());

  const Stacks stacks(replay.finish());
  EXPECT_EQ(stacks.samples(), samples);
  EXPECT_GT(stacks.of_process(run.child).samples(), 0);
  EXPECT_EQ(stacks.of_process(run.program).samples(), 0);
}

TEST(Descriptors, RunningOutOfThemIsReported) {
  const FamilyRun run;
  Replay replay(run.capture);
  replay.host().refused_processes[run.child] = failure("no descriptor").caused_by(EMFILE);
  replay.launch();
  expect_step(Stacks(replay.finish()).of_process(run.child).through({"^in_child "}));
  EXPECT_TRUE(replay.advises("ulimit -n"));
}

}  // namespace
}  // namespace hotline
