#include <gmock/gmock.h>

#include "profile/formats/folded/folded_writer.h"
#include "report/diff/alignment.h"
#include "report/diff/changes.h"
#include "report/source/source_lines.h"
#include "report/threads/dump.h"
#include "report/time/lanes.h"
#include "report/time/phases.h"
#include "tests/unit/support/made_up_run.h"

namespace hotline {
namespace {

constexpr std::string_view steady_mix = "p;f (a.py:1) 5\np;f (a.py:2) 3\np;g (a.py:3);[gc] 1\n";

std::vector<double> starts_of_phases(const MadeUpRun& run) {
  std::vector<double> starts;
  for (const Phase& phase : phases_of(run.profile)) {
    starts.push_back(seconds_in(phase.span.start - run.profile.metadata.start));
  }
  return starts;
}

auto are_near(const std::vector<double>& times, double tolerance) {
  return testing::Pointwise(testing::DoubleNear(tolerance), times);
}

TEST(Phases, TellActsApartThatShareAHelper) {
  MadeUpRun run(6);
  run.add(0, 2.01, "p;a (a.py:1);f (a.py:9) 1")
      .add(2.01, 3.97, "p;b (a.py:2);f (a.py:9) 1")
      .add(3.97, 6, "p;c (a.py:3);f (a.py:9) 1");
  EXPECT_THAT(starts_of_phases(run), are_near({0, 2.01, 3.97}, 0.05));
  EXPECT_NEAR(phases_of(run.profile)[1].cores(), 1, 0.01);
}

TEST(Phases, FindFiveSecondsInAnHour) {
  MadeUpRun run(3600);
  run.add(0, 2000, steady_mix).add(2000, 2005, "p;save (a.py:7) 1").add(2005, 3600, steady_mix);
  EXPECT_THAT(starts_of_phases(run), are_near({0, 2000, 2005}, 1.3));
}

TEST(Phases, FindATimeWithoutSamples) {
  MadeUpRun run(9);
  run.add(0, 3, steady_mix).add(6, 9, steady_mix);
  EXPECT_THAT(starts_of_phases(run), are_near({0, 3, 6}, 0.1));
}

TEST(Phases, OfASteadyRunOrALoopAreOne) {
  for (const double seconds : {0.1, 1.0, 10.0, 100.0}) {
    EXPECT_EQ(starts_of_phases(MadeUpRun(seconds).add(0, seconds, steady_mix)).size(), 1)
        << seconds;
  }
  for (const double step : {0.01, 0.04, 0.13, 0.5, 1.0}) {
    MadeUpRun loop(12);
    for (int turn = 0; turn * step < 12; ++turn) {
      loop.add(turn * step, std::min(12.0, (turn + 1) * step),
               turn % 3 == 0 ? "p;a (a.py:5) 1" : steady_mix);
    }
    EXPECT_EQ(starts_of_phases(loop).size(), 1) << step;
  }
}

TEST(Lanes, ShowAStraggler) {
  MadeUpRun run(2.39);
  run.add(0, 2.39, "p;f (a.c:1) 1", {.pid = 1, .rank = "10"});
  run.add(0, 0.8, "p;f (a.c:1) 1", {.pid = 2, .rank = "9"});
  run.add(0.8, 1.6, "p;f (a.c:2);MPI_Barrier (libmpi.so.40) 1", {.pid = 2, .rank = "9"});
  EXPECT_THAT(lanes_text(run.profile, Label::Rank, 9, {}),
              testing::ContainsRegex(
                  "9 +0.80 s  A{20}~{20}\\.{20}\n10 +2.39 s  A{60}\n\nA  f \\(a.c:1\\)"));
}

TEST(Dumps, MergeAcrossHostsAndPutTheOddOneFirst) {
  MadeUpRun dump(1);
  for (uint32_t rank = 0; rank < 6; ++rank) {
    const std::string polling =
        fmt::format("a;main (a.c:9);MPI_Barrier (libmpi.so.40);poll{} (libmpi.so.40) 1", rank);
    dump.add(0, 0.005, rank == 3 ? "a;main (a.c:5);read (libc.so.6);[off-cpu] 1" : polling,
             {.tid = 70 + rank,
              .pid = 70 + rank,
              .host = rank < 3 ? "n1" : "n2",
              .rank = std::to_string(rank)});
  }
  EXPECT_THAT(
      dump_text(dump.profile, {}),
      testing::EndsWith("\n1 thread, asleep: rank 3; pid 73; host n2\n"
                        "    a\n  • main (a.c:5)\n    read (libc.so.6)\n"
                        "\n5 threads, running: ranks 0-2, 4-5; pids 70-72, 74-75; hosts n1, n2\n"
                        "    a\n  • main (a.c:9)\n    MPI_Barrier (libmpi.so.40)\n"
                        "    ... and from there they differ\n"));
}

Profile run_of_source(std::string_view folded, const std::string& file, std::string_view source) {
  Profile profile = recording_of(folded, 1e6);
  profile.sources[file] = numbered_lines(source);
  return profile;
}

TEST(Alignment, PairsProgramsByWhereTheirTimeIs) {
  const auto run_of = [](std::string_view program, std::string_view work) {
    std::string folded = fmt::format("{};{} ({}.so) 100\n", program, work, program);
    for (int i = 0; i < 9; ++i) folded += fmt::format("{0};{0}_start{1} ({0}.so) 1\n", program, i);
    return recording_of(folded, 1e6);
  };
  const auto aligned = [&](std::string_view later_work) {
    return *to_folded(aligned_with(run_of("old", "fit"), run_of("new", later_work), true).profile);
  };
  EXPECT_THAT(aligned("fit"), testing::HasSubstr("new;fit (new.so) 100"));
  EXPECT_THAT(aligned("plot"), testing::HasSubstr("old;fit (old.so) 100"));
}

TEST(Alignment, FollowsLinesThatMoveChangeOrGo) {
  const Profile before = run_of_source(
      "python3;f (a.py:2) 2\npython3;f (a.py:3) 3\npython3;f (a.py:4) 4\npython3;f (a.py:6) "
      "6\npython3;f (a.py:7) 7\n",
      "a.py", "def f():\n  load()\n  x = slow(y)\n  step()\n  pass\n  step()\n  log()\n");
  const Profile after = run_of_source(
      "python;f (b.py:3) 1\npython;f (b.py:4) 1\npython;f (b.py:6) 1\npython;f (b.py:8) 1\n",
      "b.py",
      "#\ndef f():\n    x = quick(y)\n    step()\n    pass\n    step()\n    pass\n    load()\n");
  const AlignedProfile aligned = aligned_with(before, after, true);
  EXPECT_EQ(to_folded(aligned.profile).value(),
            "python;f (b.py:3) 3\npython;f (b.py:4) 4\npython;f (b.py:6) 6\npython;f (b.py:8) "
            "2\npython;f (old a.py:7) 7\n");
  EXPECT_EQ(aligned.profile.sources.at("old a.py").at(7), "  log()");
  EXPECT_TRUE(aligned.advice.empty());
}

TEST(Alignment, WarnsWhereItCannotLineUp) {
  const auto advice = [](std::string_view before, std::string_view after) {
    const AlignedProfile aligned = aligned_with(profile_of(before), profile_of(after), true);
    return aligned.advice.empty() ? "" : aligned.advice[0].problem;
  };
  EXPECT_EQ(advice("p;f (a.py:2) 9", "p;f (b.py:2) 9"), "");
  EXPECT_THAT(advice("p;f (a.py:2) 9", "p;f (a.py:3) 9"),
              testing::HasSubstr("without their source"));
  EXPECT_THAT(advice("p;f (a.py:2) 9", "p;g (b.py:2) 9"), testing::HasSubstr("is like a.py"));
}

TEST(ChangesInTime, LeaveUntouchedLinesAlone) {
  const Comparison comparison =
      compare(recording_of("a 1500\nb 1400\n", 1e6), recording_of("a 20\nb 286\n", 5e6),
              Grouping::Line, Measure::Own, Scale::Time);
  EXPECT_EQ(changes_text(comparison, "Line", 9, {}),
            "  Before            After           Change         Line\n"
            "  1.50 s  51.7%    0.10 s   6.5%   -1.40 s   -93%  a\n"
            "  1.40 s  48.3%    1.43 s  93.5%   +0.03 s  noise  b\n");
}

}  // namespace
}  // namespace hotline
