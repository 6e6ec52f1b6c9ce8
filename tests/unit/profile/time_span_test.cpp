#include "profile/operations/time_span.h"

#include <gmock/gmock.h>

#include "base/atomic_file.h"
#include "profile/formats/folded/folded_writer.h"
#include "profile/formats/pprof/pprof_writer.h"
#include "profile/loading/loader.h"
#include "profile/operations/merge.h"
#include "tests/unit/support/made_up_run.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

TEST(Cuts, SnapToIntervalsAndAddUp) {
  const Profile run = MadeUpRun(6).add(0, 2, "p;a 1").add(2, 6, "p;b 1").profile;
  const WallSpan whole = extent_of(run);
  const Profile first = cut_to(run, {whole.start, whole.start + 2010ms});
  EXPECT_EQ(first.metadata.duration, 2s);
  EXPECT_EQ(to_folded(first).value(), "p;a 400\n");
  EXPECT_EQ(to_folded(cut_to(run, {whole.start + 2010ms, whole.end})).value(), "p;b 800\n");
  EXPECT_EQ(cut_to(run, {whole.start + 3s, whole.start + 3001ms}).metadata.duration, 40ms);
  EXPECT_EQ(first.processes.begin()->second.lifetime().length(), 2s);
}

// Their merge has intervals of minutes, so this works only if each is cut by itself.
TEST(Cuts, KeepTheResolutionOfEachWindowInAWeek) {
  const ScratchDirectory folder;
  for (int day = 0; day < 7; ++day) {
    for (const std::string host : {"n1", "n2"}) {
      const Profile window = MadeUpRun(60, day * 86'400)
                                 .add(0, 30, "p;a 1", {.host = host})
                                 .add(30, 60, "p;b 1", {.host = host})
                                 .profile;
      ASSERT_TRUE(write_output(folder / (host + std::to_string(day) + ".pb.gz"), to_pprof(window)));
    }
  }
  const auto folded_between = [&](CutPoint from, std::optional<CutPoint> to) {
    const auto loaded =
        load_profiles(std::vector<std::string>{folder / ""}, {.from = from, .to = to});
    return loaded ? to_folded(loaded->profile).value() : loaded.error().cause;
  };
  EXPECT_EQ(folded_between(Duration(-8800ms), {}), "p;b 3520\n");
  EXPECT_EQ(folded_between(Duration(72h + 16s), Duration(72h + 32s)), "p;a 5600\np;b 800\n");
  EXPECT_EQ(folded_between(WallTime(500'024h), WallTime(500'024h + 8s)), "p;a 3200\n");
  EXPECT_THAT(folded_between(Duration(1h), Duration(2h)), testing::HasSubstr("no samples between"));
}

TEST(ResidentMemory, KeepsItsPeakWithinBoundsAndThroughAFile) {
  Profile run = MadeUpRun(3600).add(0, 1, "p;a 1").profile;
  const WallClock::time_point start = run.metadata.start;
  MemoryHistory& memory = run.processes.begin()->second.memory = {};
  for (uint64_t tenth = 0; tenth < 36'000; ++tenth) {
    memory.add(start + tenth * 100ms, 1024 * (tenth == 20'000 ? 9000 : 1000 + tenth % 7));
  }
  EXPECT_LE(memory.readings().size(), MemoryHistory::most_readings);

  const Profile read = profile_of(to_pprof(run));
  EXPECT_EQ(read.processes.begin()->second.cpus, (std::vector{0, 1, 2, 3}));
  EXPECT_EQ(read.resident_memory().peak_in({start + 1999s, start + 2001s}), 9000 * 1024);
  EXPECT_EQ(read.resident_memory().peak_in({start + 2200s, start + 3600s}), 1006 * 1024);
}

TEST(ResidentMemory, AddsUpOverProcessesButNotOverWindows) {
  Profile total = MadeUpRun(60.001).add(0, 1, "p;a 1").profile;
  ASSERT_TRUE(merge(total, MadeUpRun(60, 60).add(0, 1, "p;a 1").profile));
  EXPECT_EQ(total.resident_memory().peak_in(extent_of(total)), 1 << 20);
  ASSERT_TRUE(merge(total, MadeUpRun(9).add(0, 1, "p;a 1", {.pid = 2}).profile));
  EXPECT_EQ(total.resident_memory().peak_in(extent_of(total)), 2 << 20);
}

TEST(ATimeOfDay, IsOnTheDateOfItsOwnZone) {
  const WallTime midnight(std::chrono::days(20'000));
  for (const auto hours : {1h, 4h, 12h, 23h}) {
    const WallTime now = midnight + hours;
    const WallTime three = midnight + 3h - (hours < 3h ? 24h : 0h);
    EXPECT_EQ(parse_time("03:00Z", now).value(), three);
    EXPECT_EQ(parse_time("17:00+14:00", now).value(), three);
    EXPECT_EQ(parse_time("16:00-11:00", now).value(), three);
  }
}

}  // namespace
}  // namespace hotline
