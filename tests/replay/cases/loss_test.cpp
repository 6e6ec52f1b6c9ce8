// What the recorder makes up for from /proc when a full ring has dropped records.

#include <gmock/gmock.h>

#include "tests/replay/support/edits.h"
#include "tests/replay/support/replay.h"
#include "tests/replay/support/runs.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

// From an exec() to the program's first sample in its own code, which is all its mappings.
void lose_exec(Capture& capture, Timestamp exec) {
  Timestamp last_mapping = exec;
  for (const Event& event : capture.events) {
    if (event.time <= exec) continue;
    if (is<Executed>(event) || is<ThreadExited>(event)) break;
    if (is<CodeMapped>(event)) last_mapping = event.time;
  }
  lose(capture, between(exec, last_mapping));
}

TEST(Loss, IsCountedAndAMappingAmongItIsReadFromProc) {
  FamilyRun run;
  const Timestamp loaded = events_of<CodeMapped>(run.capture).back().time;
  lose(run.capture, between(loaded, loaded));
  Replay replay(run.capture);
  replay.launch();
  const Profile profile = replay.finish();
  expect_step(Stacks(profile).through({"^main ", "^late "}));
  EXPECT_EQ(profile.metadata.quality.lost_samples, 1);
  EXPECT_EQ(replay.recorder().progress().lost, 1);
}

TEST(Loss, WithoutAnExecAmongItCostsNoStack) {
  for (const auto& [name, capture] : all_captures()) {
    Capture lossy = capture;
    // Each time just after a batch, so that /proc shows the same moment as the events.
    for (const Moment& moment : capture.moments) {
      const auto is_near = [&](const Event& exec) {
        return std::chrono::abs(exec.time - moment.time) < 200ms;
      };
      if (std::ranges::none_of(events_of<Executed>(capture), is_near)) {
        insert(lossy, {.time = moment.time, .what = RecordsLost{1}});
      }
    }
    EXPECT_EQ(Stacks(replay(lossy)).text(), Stacks(replay(capture)).text()) << name;
  }
}

TEST(Loss, OfAForkLeavesTheChildToBeFoundByItsFirstSample) {
  FamilyRun run;
  lose(run.capture, [&](const Event& event) { return is<ThreadStarted>(event); });
  std::map<pid_t, pid_t> parents;
  const Stacks stacks(replay(
      run.capture, {.on_child = [&](pid_t child, pid_t parent) { parents[child] = parent; }}));
  SCOPED_TRACE(stacks);
  expect_step(stacks.of_thread(run.thread).through({"^run_thread ", "^in_thread "}));
  expect_step(stacks.of_process(run.child).through({"^family$", "^in_child "}));
  expect_step(stacks.of_process(run.program).through({"^second$", "^main ", "^second "}));
  EXPECT_EQ(parents, (std::map<pid_t, pid_t>{{run.child, run.parent}, {run.program, run.parent}}));
}

TEST(Loss, OfAnExitEndsTheProcessALittleLater) {
  FamilyRun run;
  lose(run.capture, is<ThreadExited>);
  Replay replay(run.capture);
  replay.launch();
  replay.run_until(run.capture.moments.back().time + 3s);
  EXPECT_THAT(replay.recorder().processes(), testing::IsEmpty());
  EXPECT_THAT(replay.followed(), testing::IsEmpty());
  EXPECT_EQ(replay.finish().total().samples, count_samples(run.capture));
}

TEST(Loss, OfAnExecIsMadeUpFor) {
  FamilyRun run;
  lose_exec(run.capture, events_of<Executed>(run.capture).back().time);
  const Stacks stacks = Stacks(replay(run.capture)).of_process(run.program);
  SCOPED_TRACE(stacks);
  expect_step(stacks.through({"^family$", "^before_exec "}));
  EXPECT_GT(stacks.through({"^second$", "^main ", "^second "}).samples(), samples_in_step / 2);
  EXPECT_EQ(stacks.through({"^second "}).share({"^second$"}), 1);
  EXPECT_EQ(stacks.through({"anonymous"}).samples(), 0);
}

// Without address randomisation the vDSO stays where it was, and these two programs even have
// their functions at the same addresses.
class LostExecAtFixedAddresses : public testing::TestWithParam<bool> {};
INSTANTIATE_TEST_SUITE_P(MemoryIsRefused, LostExecAtFixedAddresses, testing::Bool());

TEST_P(LostExecAtFixedAddresses, LendsNoNamesToTheNextProgram) {
  ExecsRun run;
  lose_exec(run.capture, run.second_began);
  Replay replay(run.capture);
  replay.host().refuses_memory = GetParam();
  replay.launch();
  const Stacks stacks(replay.finish());
  SCOPED_TRACE(stacks);
  expect_step(stacks.through({"^first$", "^main ", "^first "}));
  EXPECT_EQ(stacks.through({"^second "}).share({"^second$"}), 1);
  EXPECT_GT(stacks.through({"^second$", "^main ", "^second "}).samples(), 1.5 * samples_in_step);
}

TEST(Loss, OfAnExecOfTheSameProgramAtTheSameAddressesIsNoticed) {
  ExecsRun run;
  lose_exec(run.capture, run.second_began_again);
  // Only the second run is a rank of a job.
  for (Moment& moment : run.capture.moments) {
    if (moment.time < run.second_began_again || moment.processes.empty()) continue;
    moment.processes.at(run.capture.pid).entries["environ"] = "PMIX_RANK=7";
  }
  const Stacks stacks(replay(run.capture));
  double in_rank = 0;
  for (const Stacks::Stack& stack : stacks.all()) {
    if (stack.labels.rank == "7") in_rank += stack.samples;
  }
  EXPECT_GT(in_rank, samples_in_step / 2) << stacks;
}

TEST(Loss, BeforeAnExecThatIsRecordedDoesNotBringThatForward) {
  ExecsRun run;
  const std::vector<Event> first = samples_through(run.capture, {"^first "});
  const Timestamp lost = first[first.size() - 10].time;
  insert(run.capture, {.time = lost, .what = RecordsLost{1}});
  stall(run.capture, lost, run.second_began + 30ms);
  const Stacks stacks(replay(run.capture));
  SCOPED_TRACE(stacks);
  // The exec() may have been among the lost records, so the samples in between have no stack.
  EXPECT_EQ(stacks.through({"^first "}).samples(), first.size() - 9);
  EXPECT_EQ(stacks.through({"^first$"}).samples(), run.samples_of_first());
  expect_step(stacks.through({"^second$", "^main ", "^second "}), 2);
}

TEST(RanUnobserved, BringsInAProcessAndTheCodeThatHadNoRecords) {
  FamilyRun run;
  const Event loaded = events_of<CodeMapped>(run.capture).back();
  for (Event& event : run.capture.events) {
    if (event.time == run.child_started) event.what = RanUnobserved{run.parent};
    if (event.time == loaded.time) event.what = RanUnobserved{};
  }
  const Stacks stacks(replay(run.capture));
  expect_step(stacks.of_process(run.child).through({"^family$", "^in_child "}));
  expect_step(stacks.through({"^main ", "^late "}));
}

}  // namespace
}  // namespace hotline
