// A virtual machine counts no cycles, so a captured run's samples stand in for two hardware events.

#include <gmock/gmock.h>

#include "profile/formats/pprof/pprof_writer.h"
#include "profile/formats/reader.h"
#include "profile/operations/value_choice.h"
#include "report/ipc.h"
#include "report/source/annotation.h"
#include "report/table.h"
#include "tests/replay/support/replay.h"
#include "tests/replay/support/runs.h"

namespace hotline {
namespace {

// Each sample becomes `copies` of cycles and as many of instructions. Those are two for each cycle
// until the thread starts, and half of one from then on.
Profile with_instructions(int copies) {
  FamilyRun run;
  std::vector<Event> events;
  for (const Event& event : run.capture.events) {
    const auto* sample = std::get_if<Sample>(&event.what);
    if (sample == nullptr || sample->off_cpu) {
      events.push_back(event);
      continue;
    }
    SideSample side{.sample = *sample};
    side.sample.weight = event.time < run.thread_started ? 2 * sample->weight : sample->weight / 2;
    events.insert(events.end(), copies, event);
    events.insert(events.end(), copies, {event.time, event.pid, event.tid, side});
  }
  run.capture.events = std::move(events);
  const Profile profile = replay(run.capture, {.sampler = {.event = "cycles,instructions"}});
  return parse_profile(to_pprof(profile)).value().profile;
}

std::optional<double> ratio_of(const Profile& profile, std::string_view function) {
  return InstructionsPerCycle(profile).through(
      [&](const Frame& frame) { return frame.name == function; });
}

TEST(SeveralEvents, GiveEachFunctionAndLineItsInstructionsPerCycle) {
  const Profile profile = with_instructions(3);
  EXPECT_EQ(ratio_of(profile, "alone"), 2);
  EXPECT_EQ(ratio_of(profile, "in_child"), 0.5);
  const std::string table =
      table_text(profile, rows_by(profile, Grouping::Function), "function", 99, {});
  EXPECT_THAT(table, testing::ContainsRegex(R"(IPC.* 2\.00 +[^ ]* alone )"));
  EXPECT_THAT(annotation_text(profile, {}, {}).value(), testing::HasSubstr("◂ IPC 0.50"));
}

TEST(SeveralEvents, GiveNoRatioFromFewSamples) {
  const Profile profile = with_instructions(1);
  EXPECT_EQ(ratio_of(profile, "alone"), std::nullopt);
  EXPECT_TRUE(ratio_of(profile, "main"));
}

TEST(SeveralEvents, HaveTheSameStacksAndTheirOwnWeights) {
  const Profile profile = with_instructions(1);
  const Profile instructions = with_value_as_weight(profile, "instructions").value();
  for (const char* function : {"^alone ", "^in_thread "}) {
    const double ratio = function == std::string("^alone ") ? 2 : 0.5;
    const auto weight_in = [&](const Profile& each) {
      const auto rows = rows_by(each, Grouping::Function);
      return std::ranges::find_if(
                 rows, [&](const Row& row) { return row.text.starts_with(function + 1); })
          ->total;
    };
    EXPECT_EQ(weight_in(instructions), ratio * weight_in(profile));
  }
  EXPECT_GT(
      Stacks(instructions).through({"^wait_for_thread ", "meanwhile", "^in_thread "}).samples(), 0);
}

}  // namespace
}  // namespace hotline
