#include "profile/timeline.h"

#include <map>
#include <random>

#include <gmock/gmock.h>
#include <protozero/pbf_builder.hpp>

#include "base/file.h"
#include "profile/formats/folded/folded_writer.h"
#include "profile/formats/limits.h"
#include "profile/formats/pprof/pprof_reader.h"
#include "profile/formats/pprof/pprof_schema.h"
#include "profile/formats/pprof/pprof_timeline.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "profile/loading/loader.h"
#include "profile/operations/filter.h"
#include "profile/operations/merge.h"
#include "profile/operations/rewrite.h"
#include "profile/operations/split.h"
#include "tests/unit/support/profiles.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

const Column cpu_column{"cpu", "nanoseconds"};

Profile empty_recording(Duration period, Duration start = {}) {
  Profile profile;
  profile.metadata = {.event = "cycles", .unit = "count"};
  profile.metadata.start += 1'798'176'600s + start;
  profile.set_timeline(Timeline(period));
  profile.add_column(cpu_column);
  return profile;
}

void add_sample(Profile& profile, Duration time, uint32_t tid, const std::string& function,
                const Values& values = {{1, 30}, {10}}) {
  StackId stack = profile.extend(StackId::Empty, profile.intern(Frame{.name = "main"}));
  stack = profile.extend(stack, profile.intern(Frame{.name = function}));
  profile.add(stack, profile.intern(Labels{.tid = tid}), values, time);
}

// What version1_timed.pb.gz holds. That file must never change: it stands for what users have
// saved.
Profile three_acts() {
  Profile profile = empty_recording(1s);
  add_sample(profile, 4500ms, 2, "save");
  add_sample(profile, 100ms, 1, "load");
  add_sample(profile, 2100ms, 1, "solve");
  add_sample(profile, 2900ms, 1, "solve");
  add_sample(profile, 2500ms, 2, "solve");
  add_sample(profile, 3s, 1, "solve");
  add_sample(profile, 3s, 1, "[kernel]", {{0, 0}, {7}});
  return profile;
}

// Each cell as "START TID LEAF SAMPLES WEIGHT EXTRA", sorted.
std::vector<std::string> cells_in(const Profile& profile) {
  const Timeline& timeline = profile.timeline();
  std::vector<std::string> cells;
  for (const Timeline::Cell& cell : timeline.cells()) {
    const Values values = timeline.values_of(cell);
    const Frame& leaf = profile.frame(profile.leaf_of(profile.entries()[cell.entry].stack));
    cells.push_back(fmt::format("{}s {} {} {} {} {}", seconds_in(timeline.start_of(cell.interval)),
                                profile.labels(cell.thread).tid, leaf.name, values.cost.samples,
                                values.cost.weight, values.extra[0]));
  }
  std::ranges::sort(cells);
  return cells;
}

void expect_cells_sum_to_entries(const Profile& profile) {
  std::vector<Values> sums(profile.entries().size());
  for (const Timeline::Cell& cell : profile.timeline().cells()) {
    sums.at(cell.entry) += profile.timeline().values_of(cell);
  }
  for (size_t i = 0; i < sums.size(); ++i) {
    ASSERT_EQ(sums[i], profile.values_of(profile.entries()[i])) << i;
  }
}

void expect_three_acts(const Profile& profile) {
  EXPECT_THAT(profile.extra_columns(), ElementsAre(cpu_column));
  EXPECT_EQ(profile.total_values(), (Values{{6, 180}, {67}}));
  EXPECT_EQ(profile.timeline().interval(), 1s);
  EXPECT_FALSE(profile.timeline().is_partial || profile.timeline().is_thinned);
  EXPECT_THAT(cells_in(profile),
              ElementsAre("0s 1 load 1 30 10", "2s 1 solve 2 60 20", "2s 2 solve 1 30 10",
                          "3s 1 [kernel] 0 0 7", "3s 1 solve 1 30 10", "4s 2 save 1 30 10"));
  expect_cells_sum_to_entries(profile);
}

TEST(Timeline, CountsByIntervalThreadAndStack) { expect_three_acts(three_acts()); }

TEST(Timeline, ATimeBeforeTheStartCountsAsTheStart) {
  Profile profile = empty_recording(1ms);
  add_sample(profile, -30ms, 1, "held");
  EXPECT_THAT(cells_in(profile), ElementsAre("0s 1 held 1 30 10"));
}

TEST(Timeline, IntervalsDoubleAsTheRunGrows) {
  Profile profile = empty_recording(1ms);
  for (const auto& [time, interval] : std::vector<std::pair<Duration, Duration>>{
           {255ms, 1ms}, {256ms, 2ms}, {10s, 64ms}, {1h, 1024ms}, {7 * 24h, 262'144ms}}) {
    add_sample(profile, time, 1, "work");
    EXPECT_EQ(profile.timeline().interval(), interval);
  }
  expect_cells_sum_to_entries(profile);
}

// Eight threads show any of 100,000 stacks. In the tenth hour, half of the samples go to one of 500
// others, each of which is as light as the rest.
TEST(Timeline, StaysBoundedAndKeepsTheSumOfEachThreadAndInterval) {
  constexpr uint32_t threads = 8;
  constexpr uint32_t usual_stacks = 100'000;
  constexpr Duration step = 800ms;
  Timeline timeline(10ms);
  std::mt19937 random(3);
  for (Duration time{}; time < 20h; time += step) {
    for (uint32_t thread = 0; thread < threads; ++thread) {
      const bool is_unusual = time >= 9h && time < 10h && random() % 2 == 0;
      const auto stack = static_cast<uint32_t>(is_unusual ? usual_stacks + random() % 500
                                                          : random() % usual_stacks);
      timeline.add(time, LabelsId{thread}, stack * threads + thread, {{1, 30}, {10}});
    }
    ASSERT_LE(timeline.cells().size(), Timeline::most_cells);
  }
  ASSERT_TRUE(timeline.is_thinned);
  ASSERT_EQ(timeline.interval(), 20'480ms);

  std::map<std::pair<int32_t, LabelsId>, Values> sums;
  double unusual = 0;
  for (const Timeline::Cell& cell : timeline.cells()) {
    sums[{cell.interval, cell.thread}] += timeline.values_of(cell);
    ASSERT_EQ(LabelsId{cell.entry % threads}, cell.thread);
    if (cell.entry / threads < usual_stacks) continue;
    unusual += cell.cost.samples;
    ASSERT_TRUE(timeline.start_of(cell.interval + 1) > 9h &&
                timeline.start_of(cell.interval) < 10h);
  }
  const auto steps_before = [&](int32_t interval) {
    return (std::min<Duration>(timeline.start_of(interval), 20h) + step - 1ns) / step;
  };
  EXPECT_EQ(sums.size(), threads * (20h / timeline.interval() + 1));
  for (const auto& [slot, sum] : sums) {
    const auto count = static_cast<double>(steps_before(slot.first + 1) - steps_before(slot.first));
    ASSERT_EQ(sum, (Values{{count, 30 * count}, {10 * count}}));
  }
  EXPECT_NEAR(unusual / static_cast<double>(threads * (1h / step)), 0.5, 0.03);
}

TEST(Timeline, ShortLivedThreadsDoNotCostItsResolution) {
  Timeline timeline(1s);
  for (uint32_t thread = 0; thread < Timeline::most_cells + 1000; ++thread) {
    timeline.add(thread * 1ms, LabelsId{thread}, thread, {{1, 1}});
  }
  EXPECT_EQ(timeline.interval(), 1s);
  EXPECT_EQ(timeline.cells().size(), Timeline::most_cells + 1000);
}

TEST(Timeline, FollowsTheFilters) {
  expect_three_acts(filtered(three_acts(), {.hide = {regex("main")}}));
  const Profile solving =
      filtered(three_acts(), {.hide = {regex("solve")}, .focus = {regex("solve")}});
  EXPECT_THAT(cells_in(solving),
              ElementsAre("2s 1 main 2 60 20", "2s 2 main 1 30 10", "3s 1 main 1 30 10"));
  expect_cells_sum_to_entries(solving);
}

TEST(Timeline, FollowsASplit) {
  const ProfileParts parts =
      split_profile(three_acts(), [](const Labels& labels) { return std::to_string(labels.tid); });
  EXPECT_THAT(cells_in(parts.at("2")), ElementsAre("2s 2 solve 1 30 10", "4s 2 save 1 30 10"));
  expect_cells_sum_to_entries(parts.at("1"));
}

TEST(Timeline, FollowsFramesThatAreReplaced) {
  const Profile acts = three_acts();
  const Profile named = replace_frames(acts, [&](FrameId id) -> std::vector<Frame> {
    if (acts.frame(id).name == "main") return {};
    return {{.name = "outer"}, {.name = "inner"}};
  });
  EXPECT_EQ(to_folded(named).value(), "outer;inner 6\n");
  EXPECT_THAT(cells_in(named), testing::Contains("3s 1 inner 1 30 17"));
  expect_cells_sum_to_entries(named);
}

TEST(Timeline, MergesByWallClockTimeInEitherOrder) {
  Profile early = empty_recording(250ms, -10s);
  add_sample(early, 300ms, 3, "boot");
  add_sample(early, 12'300ms, 1, "solve");
  for (const bool early_first : {false, true}) {
    Profile total;
    ASSERT_TRUE(merge(total, early_first ? early : three_acts()));
    ASSERT_TRUE(merge(total, early_first ? three_acts() : early));
    EXPECT_EQ(total.metadata.start, early.metadata.start);
    EXPECT_FALSE(total.timeline().is_partial);
    EXPECT_THAT(cells_in(profile_of(to_pprof(total))),
                ElementsAre("0s 3 boot 1 30 10", "10s 1 load 1 30 10", "12s 1 solve 3 90 30",
                            "12s 2 solve 1 30 10", "13s 1 [kernel] 0 0 7", "13s 1 solve 1 30 10",
                            "14s 2 save 1 30 10"));
  }
}

TEST(Timeline, MergedWindowsKeepEverySampleWithinAnIntervalOfItsTime) {
  std::mt19937 random(4);
  Profile total;
  for (int window = 0; window < 200; ++window) {
    const Duration start = 1ms * (random() % 100'000'000);
    const Duration time = 1ms * (random() % 60'000);
    Profile more = empty_recording(Duration(1s) / (1 + random() % 999), start);
    add_sample(more, time, 1, std::to_string((start + time).count()));
    ASSERT_TRUE(merge(total, more));
  }
  const Timeline& timeline = total.timeline();
  const Duration start = total.metadata.start - empty_recording(1s).metadata.start;
  EXPECT_LT(timeline.interval(), 2 * 100'060s / Timeline::most_intervals);
  for (const Timeline::Cell& cell : timeline.cells()) {
    const Duration truth(
        std::stoll(total.frame(total.leaf_of(total.entries()[cell.entry].stack)).name));
    const Duration middle = start + timeline.start_of(cell.interval) + timeline.interval() / 2;
    EXPECT_LE(std::chrono::abs(middle - truth), timeline.interval());
  }
  expect_cells_sum_to_entries(total);
}

TEST(Timeline, APartWithoutTimesOrAColumnMakesItPartialAndDropsTheColumn) {
  const Profile old = profile_of(*read_file(PROFILE_FIXTURES "/version1.pb.gz"));
  for (const bool old_first : {false, true}) {
    Profile total = old_first ? old : three_acts();
    ASSERT_TRUE(merge(total, old_first ? three_acts() : old));
    const Profile stored = profile_of(to_pprof(total));
    EXPECT_TRUE(stored.timeline().is_partial);
    EXPECT_THAT(stored.extra_columns(), testing::IsEmpty());
    EXPECT_THAT(cells_in(stored), testing::Contains("2s 1 solve 2 60 0"));
    EXPECT_EQ(stored.total().samples, 10);
  }
}

TEST(Timeline, ColumnsMergeByNameWhateverTheirOrder) {
  Profile total;
  total.metadata = three_acts().metadata;
  total.add_column({"instructions", "count"});
  total.add_column(cpu_column);
  add_sample(total, 0s, 1, "load", {{1, 30}, {500, 3}});
  ASSERT_TRUE(merge(total, three_acts()));
  EXPECT_THAT(total.extra_columns(), ElementsAre(cpu_column));
  EXPECT_EQ(total.total_values(), (Values{{7, 210}, {70}}));
  expect_cells_sum_to_entries(total);
}

TEST(StoredTimeline, IsReadBack) { expect_three_acts(profile_of(to_pprof(three_acts()))); }

TEST(StoredTimeline, OfVersionOneIsStillRead) {
  expect_three_acts(profile_of(*read_file(PROFILE_FIXTURES "/version1_timed.pb.gz")));
}

TEST(StoredTimeline, IsLoadedOnlyOnRequest) {
  const std::array<std::string, 1> file = {PROFILE_FIXTURES "/version1_timed.pb.gz"};
  EXPECT_TRUE(load_profiles(file)->profile.timeline().empty());
  EXPECT_EQ(load_profiles(file)->profile.total_values(), three_acts().total_values());
  expect_three_acts(load_profiles(file, {.with_timeline = true})->profile);
}

TEST(StoredTimeline, OfARandomRunIsReadBack) {
  std::mt19937 random(5);
  Profile profile = empty_recording(1ms);
  for (int i = 0; i < 20'000; ++i) {  // Enough for several chunks of the writer.
    const auto number = [&] { return static_cast<double>(1 + random() % 1000); };
    add_sample(profile, 1ms * (random() % 100'000), 1 + random() % 16,
               std::to_string(random() % 500), {{number(), number()}, {number()}});
  }
  const Profile stored = profile_of(to_pprof(profile));
  EXPECT_EQ(cells_in(stored), cells_in(profile));
  expect_cells_sum_to_entries(stored);
}

struct TimelineMessage {
  int64_t interval = 1;
  int64_t origin = 0;
  std::string sample_steps = "\1";
  std::string interval_steps = "\2";
  std::vector<std::string> columns = {"\1"};
};

// Why it is refused, in a file with two samples and one sample type.
std::string verdict_on(const TimelineMessage& fields) {
  using enum pprof::TimelineField;
  std::string bytes;
  protozero::pbf_builder<pprof::TimelineField> message(bytes);
  message.add_int64(IntervalNanos, fields.interval);
  message.add_sint64(OriginNanos, fields.origin);
  message.add_bytes(SampleSteps, fields.sample_steps);
  message.add_bytes(IntervalSteps, fields.interval_steps);
  for (const std::string& column : fields.columns) message.add_bytes(Values, column);
  const std::array<std::optional<uint32_t>, 2> entries = {std::nullopt, 0};
  const auto timeline =
      pprof::decode_timeline(bytes, three_acts(), entries, 1, Timeline::most_intervals,
                             [](auto) { return hotline::Values{}; });
  return timeline ? "accepted" : timeline.error().cause;
}

TEST(StoredTimeline, IsRefusedIfItMakesNoSense) {
  EXPECT_EQ(verdict_on({}), "accepted");
  for (const int64_t interval : {int64_t{0}, int64_t{-1}, INT64_MAX}) {
    EXPECT_THAT(verdict_on({.interval = interval}), HasSubstr("impossible start or interval"));
  }
  for (const int64_t origin : {INT64_MIN, INT64_MAX}) {
    EXPECT_THAT(verdict_on({.origin = origin}), HasSubstr("impossible start or interval"));
  }
  EXPECT_THAT(verdict_on({.sample_steps = "\2"}), HasSubstr("sample 2 is missing"));
  EXPECT_THAT(verdict_on({.interval_steps = "\1"}), HasSubstr("impossible time"));
  EXPECT_THAT(verdict_on({.interval = int64_t{1} << 52, .interval_steps = "\x80\x7f"}),
              HasSubstr("impossible time"));
  EXPECT_THAT(verdict_on({.columns = {"\1", "\1"}}), HasSubstr("columns"));
  EXPECT_THAT(verdict_on({.columns = {"\1\1"}}), HasSubstr("differ in length"));
  EXPECT_THAT(verdict_on({.columns = {std::string(9, '\xff') + '\1'}}), HasSubstr("negative"));

  const std::string zeros(profile_limits::timeline_cells + 1, '\0');
  EXPECT_THAT(verdict_on({.sample_steps = zeros, .interval_steps = zeros, .columns = {zeros}}),
              HasSubstr("more cells than the limit"));
}

TEST(StoredTimeline, RandomDamageGivesAnErrorOrATimelineThatCanBeMerged) {
  const std::string sound = inflated(to_pprof(three_acts()));
  const size_t start = sound.rfind("\xd2\x3e") + 3;  // After the field's tag and length.
  std::mt19937 random(6);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string bytes = sound;
    bytes[start + random() % (bytes.size() - start)] = static_cast<char>(random());
    ASSERT_EQ(parse_pprof(bytes, false).value().total().samples, 6) << round;
    const auto profile = parse_pprof(bytes);
    refused += profile ? 0 : 1;
    Profile total = three_acts();
    ASSERT_TRUE(!profile || (merge(total, *profile) && parse_profile(to_pprof(total)))) << round;
  }
  EXPECT_GT(refused, 500);
  EXPECT_LT(refused, 1900);
}

}  // namespace
}  // namespace hotline
