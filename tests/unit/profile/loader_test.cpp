#include "profile/loading/loader.h"

#include <cstdlib>

#include <gmock/gmock.h>

#include "profile/formats/folded/folded_writer.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "profile/operations/gaps.h"
#include "profile/operations/merge.h"
#include "tests/unit/support/profiles.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr WallTime half_past_five{1'798'176'600s};  // 2026-12-25 05:30:00 UTC.

std::string loaded_text(const std::string& operand, const LoadOptions& options = {}) {
  const auto loaded = load_profiles({&operand, 1}, options);
  return loaded ? to_folded(loaded->profile).value()
                : loaded.error().cause + ". " + loaded.error().fix;
}

TEST(Merge, MixesRatesByWeight) {
  Profile total = recording_of("p;slow 10\n", 10'000'000);
  ASSERT_TRUE(merge(total, recording_of("p;fast 100\n", 1'000'000)));
  EXPECT_EQ(to_folded(total).value(), "p;fast 55\np;slow 55\n");
}

TEST(Merge, GivesFoldedSamplesTheMeanPeriodInEitherOrder) {
  const Profile folded = profile_of("p;a 3\n");
  const Profile recorded = recording_of("p;a 1\np;b 4\n", 1'000'000);
  for (auto [total, more] : {std::pair(folded, recorded), std::pair(recorded, folded)}) {
    ASSERT_TRUE(merge(total, more));
    EXPECT_EQ(to_folded(total).value(), "p;a 4\np;b 4\n");
    EXPECT_EQ(total.metadata.event, "cpu-clock");
    EXPECT_EQ(total.total().weight, 8'000'000);
  }
}

TEST(Merge, RefusesDifferentEvents) {
  Profile total = recording_of("a 1\n", 1);
  Profile wall = total;
  wall.metadata.wall = true;
  EXPECT_THAT(merge(total, recording_of("a 1\n", 1, "cycles")).error().cause, HasSubstr("cycles"));
  EXPECT_THAT(merge(total, wall).error().cause, HasSubstr("wall-clock"));
}

TEST(Merge, CountsTimeSideBySideOnceAndGapsNotAtAll) {
  Profile total;
  for (const auto offset : {0s, 0s, 60s, 3600s}) {
    Profile window = recording_of("a 1\n", 1);
    window.metadata.start = half_past_five + offset;
    window.metadata.duration = 60s;
    window.metadata.quality.lost_samples = 2;
    ASSERT_TRUE(merge(total, window));
  }
  EXPECT_EQ(total.metadata.duration, 180s);
  EXPECT_EQ(total.metadata.quality.lost_samples, 8);
}

TEST(Loader, TakesEachProfileOfAFolderOnce) {
  const ScratchDirectory folder;
  folder.write("run.pb.gz", to_pprof(profile_of("pprof 1\n")));
  folder.write("run.folded", "twin 1\n");
  folder.write("run.svg", "<svg/>");
  folder.write(".run.folded.1234.tmp", "half 1\n");
  folder.write("idle.folded", "");
  folder.write("job/rank.0", "ranks 1\n");
  folder.write("job/rank.1", "ranks 2\n");
  folder.write("job/fit.py", "import numpy\nsize = 100\n");
  std::filesystem::create_directory_symlink("..", folder / "job/loop");

  const auto loaded = load_profiles({&folder.path(), 1});
  ASSERT_TRUE(loaded);
  EXPECT_EQ(to_folded(loaded->profile).value(), "pprof 1\nranks 3\n");
  ASSERT_EQ(loaded->advice.size(), 1);
  EXPECT_THAT(loaded->advice[0].fix, HasSubstr("fit.py"));
}

TEST(Loader, NamesTheFileAtFault) {
  const ScratchDirectory folder;
  EXPECT_THAT(loaded_text(folder.path()), HasSubstr("has no folded or pprof files"));
  EXPECT_THAT(loaded_text(folder / "absent"), HasSubstr("absent: No such file"));
  EXPECT_THAT(loaded_text(folder.write("none.folded", "")), HasSubstr("none.folded is empty"));
  folder.write("cut.pb.gz", to_pprof(profile_of("a 1\n")).substr(0, 40));
  EXPECT_THAT(loaded_text(folder.path()), HasSubstr("cut.pb.gz: damaged gzip data at byte 40"));
}

TEST(Loader, ADamagedFileCostsOnlyItself) {
  const ScratchDirectory folder;
  const std::string whole = to_pprof(recording_of("whole 1\n", 1));
  folder.write("1.pb.gz", whole);
  folder.write("2.pb.gz", whole.substr(0, 40));
  folder.write("2.folded", "twin 2\n");
  folder.write("3.pb.gz", "");
  folder.write("3.folded", "twin 3\n");
  folder.write("4.pb.gz", whole.substr(0, 40));

  const auto loaded = load_profiles({&folder.path(), 1});
  ASSERT_TRUE(loaded);
  EXPECT_EQ(to_folded(loaded->profile).value(), "twin 5\nwhole 1\n");
  ASSERT_EQ(loaded->advice.size(), 2);
  EXPECT_THAT(loaded->advice[0].problem, HasSubstr("lacks 1 file"));
  EXPECT_THAT(loaded->advice[0].fix, HasSubstr("4.pb.gz: damaged"));
  EXPECT_THAT(loaded->advice[1].problem, HasSubstr("other format of 2 files"));
  EXPECT_THAT(loaded_text(folder / "2.pb.gz"), HasSubstr("damaged")) << "if it is asked for";
}

TEST(Loader, KeepsTheTimeOfAWindowWithoutSamples) {
  const ScratchDirectory folder;
  Profile idle = recording_of("", 1);
  idle.metadata.quality.counted_weight = 3'000'000'000;
  folder.write("1.pb.gz", to_pprof(idle));
  EXPECT_THAT(loaded_text(folder.path()), HasSubstr("no samples, but 3.00 s of CPU time"));

  Profile busy = recording_of("a 1\n", 1e9);
  busy.metadata.quality.counted_weight = 1'000'000'000;
  folder.write("2.pb.gz", to_pprof(busy));
  EXPECT_EQ(gaps_in(load_profiles({&folder.path(), 1}).value().profile).uncovered, 0.75);
}

TEST(Loader, TakesAMergedFileInPlaceOfItsWindows) {
  const ScratchDirectory folder;
  const auto write = [&](std::string_view stem, std::string_view stacks, int minutes_ago) {
    std::filesystem::last_write_time(
        folder.write(fmt::format("20261225T{}.pb.gz", stem), to_pprof(recording_of(stacks, 1))),
        std::filesystem::file_time_type::clock::now() - minutes_ago * 1min);
  };
  write("050000Z", "merged 1\n", 20);
  write("055900Z", "merged 1\n", 10);
  write("050000Z_1h", "merged 2\n", 10);
  write("060000Z", "next 1\n", 9);
  EXPECT_EQ(loaded_text(folder.path()), "merged 2\nnext 1\n");
  EXPECT_EQ(loaded_text(folder.path(), {.since = half_past_five}), "merged 2\nnext 1\n");
  EXPECT_EQ(loaded_text(folder.path(), {.since = half_past_five + 30min}), "next 1\n");
  write("053000Z", "late 1\n", 0);
  EXPECT_EQ(loaded_text(folder.path()), "late 1\nmerged 2\nnext 1\n");
}

TEST(Loader, ChoosesTheWindowsThatOverlapTheTime) {
  const ScratchDirectory folder;
  for (const int minute : {30, 31, 32}) {
    Profile window = recording_of(fmt::format("at{} 1\n", minute), 1);
    window.metadata.duration = 60s;
    folder.write(fmt::format("1000/job-7/20261225T05{}00Z.pb.gz", minute), to_pprof(window));
  }
  folder.write("1000/job-7/20261224T000000Z.pb.gz", "so old that it is not even opened");
  const auto between = [&](std::chrono::seconds since, std::chrono::seconds until) {
    return loaded_text(folder.path(),
                       {.since = half_past_five + since, .until = half_past_five + until});
  };
  EXPECT_EQ(between(60s, 120s), "at31 1\n");
  EXPECT_EQ(between(59s, 121s), "at30 1\nat31 1\nat32 1\n");
  EXPECT_EQ(between(170s, 1h), "at32 1\n");
  EXPECT_THAT(between(180s, 1h), HasSubstr("and 2026-12-25 05:32:00 UTC"));
}

TEST(ParseTime, TakesAgesDatesAndClockTimes) {
  ::setenv("TZ", "CET-1", 1);
  ::tzset();
  const std::vector<std::pair<const char*, std::chrono::seconds>> ages = {
      {"now", 0s},
      {"90s", 90s},
      {"2h", 2h},
      {"1.5h", 90min},
      {"1h30m", 90min},
      {"2 days ago", 48h},
      {"1w", 168h},
      {"today", 390min},
      {"yesterday 06:30", 24h},
      {"06:00", 30min},
      {"22:30", 8h},
      {"2026-12-25", 390min},
      {"2026-12-25 06:29:30", 30s},
      {"2026-12-25T05:00Z", 30min},
      {"2026-12-25T00:00:00-05:00", 30min},
      {"20261225T053000Z", 0s}};
  for (const auto& [text, age] : ages) {
    EXPECT_EQ(parse_time(text, half_past_five).value_or(WallTime()), half_past_five - age) << text;
  }
  for (const char* bad : {"", "2", "2 months", "-1h", "25:00", "2026-02-30", "12/25/2026"}) {
    EXPECT_FALSE(parse_time(bad, half_past_five)) << bad;
  }
}

}  // namespace
}  // namespace hotline
