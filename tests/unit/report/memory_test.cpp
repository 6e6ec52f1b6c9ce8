// Made-up snapshots of memory, through the operations on profiles and into the views.

#include <gmock/gmock.h>

#include "profile/formats/folded/folded_writer.h"
#include "profile/formats/pprof/pprof_reader.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "profile/operations/filter.h"
#include "profile/operations/merge.h"
#include "profile/operations/time_span.h"
#include "profile/operations/value_choice.h"
#include "report/diff/changes.h"
#include "report/findings/explanation.h"
#include "report/heading.h"
#include "report/source/annotation.h"
#include "report/table.h"
#include "tests/unit/support/profiles.h"

namespace hotline {
namespace {

using MegabytesByLine = std::map<uint32_t, uint64_t>;

WallClock::time_point second_of_run(size_t second) {
  return WallClock::time_point(std::chrono::seconds(1'798'176'600 + second));
}

// A snapshot for each second from `first` on, and one sample of time at line 9.
Profile run_holding(const std::vector<MegabytesByLine>& snapshots, size_t first = 0,
                    uint64_t series = 1) {
  Profile profile;
  profile.metadata = {.event = "cpu-clock",
                      .unit = "nanoseconds",
                      .start = second_of_run(first),
                      .duration = std::chrono::seconds(snapshots.size())};
  const auto stack_of = [&](uint32_t line) {
    return profile.extend(
        StackId::Empty,
        profile.intern(Frame{.name = "f", .file = "a.py", .line = line, .mine = true}));
  };
  profile.add(stack_of(9), LabelsId::None, {{1, 1e6}}, Duration());
  for (const MegabytesByLine& lines : snapshots) {
    MemorySeries::Snapshot snapshot{second_of_run(first),
                                    {second_of_run(first), second_of_run(first + 1)}};
    for (const auto& [line, megabytes] : lines) {
      snapshot.holdings.push_back(
          {profile.entry_for({stack_of(line), LabelsId::None}), megabytes * 1'000'000});
    }
    profile.memory[series].add(std::move(snapshot));
    ++first;
  }
  return profile;
}

MegabytesByLine peak_lines(const Profile& profile) {
  MegabytesByLine lines;
  for (const Row& row : rows_by(with_memory_as_weight(profile).value(), Grouping::Line)) {
    lines[row.frame.line] = static_cast<uint64_t>(row.own / 1e6);
  }
  return lines;
}

std::optional<uint32_t> growing_line(const std::function<MegabytesByLine(uint64_t)>& at_second) {
  std::vector<MegabytesByLine> snapshots(100);
  for (uint64_t second = 0; second < snapshots.size(); ++second)
    snapshots[second] = at_second(second);
  const Profile profile = run_holding(snapshots);
  for (const Finding& finding : explain(profile).findings) {
    if (finding.kind == "memory-growth")
      return profile.frame(finding.line.value_or(FrameId())).line;
  }
  return std::nullopt;
}

TEST(PeakMemory, IsTheLargestSnapshotAndNotEachLinesLargest) {
  const Profile profile = run_holding({{{1, 90}}, {{1, 40}, {2, 60}}, {{2, 80}}});
  const MegabytesByLine peak = {{1, 40}, {2, 60}};
  EXPECT_EQ(peak_lines(profile), peak);
  const Profile read = parse_pprof(inflated(to_pprof(profile))).value();
  EXPECT_EQ(peak_lines(read), peak);
  EXPECT_TRUE(has_times(read));
  EXPECT_TRUE(read.extra_columns().empty());
  EXPECT_EQ(to_folded(read).value(), "f (a.py:9) 1\n");
  EXPECT_EQ(peak_lines(filtered(read, {.drop = {regex(":1")}})), (MegabytesByLine{{2, 80}}));
}

TEST(PeakMemory, SurvivesAmongVeryManySnapshots) {
  std::vector<MegabytesByLine> snapshots(1000, {{1, 10}});
  snapshots[333] = {{2, 11}};
  const Profile profile = run_holding(snapshots);
  EXPECT_EQ(profile.memory.at(1).snapshots().size(), MemorySeries::most_snapshots);
  EXPECT_EQ(peak_lines(profile), (MegabytesByLine{{2, 11}}));
}

TEST(PeakMemory, AddsUpOverRanksButNotOverWindowsOrSeparateRuns) {
  Profile total = run_holding({{{1, 10}}, {{1, 30}}});
  ASSERT_TRUE(merge(total, run_holding({{{1, 20}}}, 2)));
  EXPECT_EQ(peak_lines(total), (MegabytesByLine{{1, 30}}));
  ASSERT_TRUE(merge(total, run_holding({{{2, 25}}}, 50, 2)));
  EXPECT_EQ(peak_lines(total), (MegabytesByLine{{1, 30}}));
  ASSERT_TRUE(merge(total, run_holding({{{3, 1}}, {{3, 2}}, {{3, 15}}}, 0, 3)));
  EXPECT_EQ(peak_lines(total), (MegabytesByLine{{1, 20}, {3, 15}}));
}

TEST(PeakMemory, OfASpanIsOfTheSnapshotsInIt) {
  const Profile profile = run_holding({{{1, 90}}, {{2, 20}}, {{3, 30}}, {{4, 99}}});
  EXPECT_EQ(peak_lines(cut_to(profile, {second_of_run(1), second_of_run(3)})),
            (MegabytesByLine{{3, 30}}));
  const auto a_little = std::chrono::milliseconds(200);
  EXPECT_EQ(peak_lines(cut_to(profile, {second_of_run(1) + a_little, second_of_run(2) - a_little})),
            (MegabytesByLine{{2, 20}}));
}

TEST(PeakMemory, IsShownInBytes) {
  const Profile before = with_memory_as_weight(run_holding({{{1, 300}, {2, 100}}})).value();
  const Profile after = with_memory_as_weight(run_holding({{}, {{1, 1500}, {2, 101}}})).value();
  EXPECT_THAT(heading_text(after, {}), testing::StartsWith("1.6 GB resident at the peak, 1.00 s"));
  EXPECT_THAT(with_footer(after, "", {}), testing::HasSubstr("first touched"));
  EXPECT_THAT(table_text(after, rows_by(after, Grouping::Line), "line", 9, {}),
              testing::HasSubstr(" 6.3%  101 MB"));
  EXPECT_THAT(annotation_text(after, {}, {}).value(), testing::HasSubstr("◂ 1.5 GB"));
  const Comparison changes = compare(before, after, Grouping::Line, Measure::Own, Scale::Memory);
  EXPECT_THAT(changes_text(changes, "", 9, {}),
              testing::ContainsRegex(R"(\+1.2 GB +\+400%.*\+1.0 MB +noise)"));
}

TEST(PeakMemory, OfAProfileWithoutAnyIsAnErrorWithAFix) {
  EXPECT_THAT(with_memory_as_weight(run_holding({})).error().fix,
              testing::HasSubstr("record --memory"));
  EXPECT_THAT(with_value_as_weight(run_holding({{{1, 1}}}), "cycles").error().fix,
              testing::HasSubstr("It has cpu-clock, memory."));
}

TEST(MemoryGrowth, IsFoundBesideALargerLineThatDoesNotGrow) {
  EXPECT_EQ(growing_line(
                [](uint64_t t) { return MegabytesByLine{{1, 900}, {2, 5 * t}, {3, t % 2 * 50}}; }),
            2);
}

TEST(MemoryGrowth, IsNotFoundInWhatLevelsOffOrIsFreedOrIsSmall) {
  EXPECT_FALSE(growing_line(
      [](uint64_t t) { return MegabytesByLine{{1, 50 * std::min(t, 40UL) + t / 9}}; }));
  EXPECT_FALSE(growing_line([](uint64_t t) { return MegabytesByLine{{1, t % 25 * t}}; }));
  EXPECT_FALSE(growing_line([](uint64_t t) { return MegabytesByLine{{1, 9000}, {2, t}}; }));
}

}  // namespace
}  // namespace hotline
