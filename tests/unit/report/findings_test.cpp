#include <gmock/gmock.h>

#include "profile/formats/pprof/pprof_writer.h"
#include "profile/loading/loader.h"
#include "report/findings/explanation.h"
#include "report/findings/explanation_text.h"
#include "report/findings/job_ranking.h"
#include "tests/unit/support/made_up_run.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

constexpr std::string_view solving = "p;f (a.py:1);dgemm (libblas.so.3) 1\n";
constexpr std::string_view in_barrier = "p;f (a.py:2);MPI_Barrier (libmpi.so.40) 1\n";

// Such as "gc 40% at 3; ", with shares to the nearest five points.
std::string verdict_on(const Profile& profile) {
  std::string text;
  for (const Finding& finding : explain(profile).findings) {
    text += fmt::format("{} {:.0f}% at {}; ", finding.kind, 5 * std::round(20 * finding.share),
                        finding.line ? profile.frame(*finding.line).line : 0);
  }
  return text;
}

Labels worker(uint32_t tid) { return {.tid = tid, .pid = 1}; }
Labels rank_of(uint32_t number) {
  return {.tid = 9 + number, .pid = 9 + number, .rank = std::to_string(number)};
}

TEST(Findings, ComeFromFramesAloneInFoldedText) {
  const std::string numba = "p;f (a.py:3);compile (site-packages/numba/core/dispatcher.py:1)";
  const std::string vectorize = "p;f (a.py:3);vectorize (site-packages/numpy/a.py:1)";
  const std::vector<std::pair<std::string, std::string_view>> cases = {
      {numba + ";compile_extra (site-packages/numba/core/compiler.py:1) 600", "compile 60% at 3; "},
      {numba + ";load_overload (site-packages/numba/core/caching.py:1) 600", ""},
      {"p;f (a.py:3);_find_and_load (<frozen importlib._bootstrap>:1) 600", "import 60% at 3; "},
      {"p;f (a.py:3);[gc] 600", "gc 60% at 3; "},
      {"p;f (a.py:3);[gc] 20", ""},
      {"p;[gc] 600", ""},
      {"p;f (a.py:3);[dispatch] 300\np;f (a.py:4) 300", "dispatch 60% at 3; "},
      {"p;f (a.py:3) 600", "python 60% at 3; "},
      {vectorize + " 200\n" + vectorize + ";g (a.py:8) 400", "python 60% at 3; "},
      {vectorize + ";main (a.py:8) 600", "python 60% at 8; "},
      {"p;f (a.py:3);add (libnumpy.so.1);[kernel] 600", "kernel 60% at 3; "},
      {"p;f (a.py:3);fsync (libc.so.6);[off-cpu] 600", "sleep 60% at 3; "},
      {"p;f (a.py:3);clock_nanosleep (libc.so.6);[off-cpu] 600", ""},
      {"p;blas_thread_server (libopenblas.so.0) 600", "spin 60% at 1; "}};
  for (const auto& [stacks, verdict] : cases) {
    EXPECT_EQ(verdict_on(profile_of("p;f (a.py:1);dgemm (libblas.so.3) 400\n" + stacks + '\n')),
              verdict)
        << stacks;
  }
  EXPECT_EQ(verdict_on(profile_of("p;f (a.py:3);[gc] 30\n")), "") << "too few samples";
}

TEST(Findings, CallNeitherACacheCompilingNorAnExitGarbage) {
  const std::string numba = "p;f (a.py:3);compile (site-packages/numba/core/dispatcher.py:1);";
  EXPECT_EQ(activities_text(explain(profile_of(
                numba + "load_overload (site-packages/numba/core/caching.py:1) 6\np;[gc] 4\n"))),
            "60% loading Numba's cache, 40% cleaning up as Python exits");
  EXPECT_EQ(
      activities_text(explain(profile_of(
          numba +
          "compile_extra (site-packages/numba/core/compiler.py:1) 6\np;f (a.py:1);[gc] 4\n"))),
      "60% compiling, 40% collecting garbage");
}

TEST(Findings, SeeThreadsTakeTurnsButNotFollowEachOther) {
  MadeUpRun turns(4);
  for (uint32_t turn = 0; turn < 200; ++turn)
    turns.add(turn * 0.02, (turn + 1) * 0.02, "p;f (a.py:3) 1", worker(2 + turn % 2));
  EXPECT_EQ(verdict_on(turns.profile), "gil 50% at 3; ");
  MadeUpRun relay(4);
  for (uint32_t turn = 0; turn < 4; ++turn)
    relay.add(turn, turn + 1, "p;f (a.py:3) 1", worker(2 + turn));
  EXPECT_EQ(verdict_on(relay.profile), "python 100% at 3; ");
}

TEST(Findings, CountIdleCoresOnlyIfTheyWereAskedFor) {
  EXPECT_EQ(verdict_on(MadeUpRun(4).add(0, 4, solving).profile), "");
  MadeUpRun job(4);
  EXPECT_EQ(verdict_on(job.add(0, 4, solving, {.tid = 1, .pid = 1, .job = "7"}).profile),
            "idle-cores 75% at 1; ");
  job.profile.processes.begin()->second.allotted_cpus = 1;
  EXPECT_EQ(verdict_on(job.profile), "");
}

TEST(Findings, SeeMoreThreadsThanCores) {
  MadeUpRun run(4);
  run.cpus = {0};
  for (uint32_t turn = 0; turn < 400; ++turn)
    run.add(turn * 0.01, (turn + 1) * 0.01, solving, worker(2 + turn % 4));
  EXPECT_EQ(verdict_on(run.profile), "oversubscribed 75% at 1; ");
}

TEST(Findings, BlameWaitingOnTheLineOfTheLateRank) {
  MadeUpRun run(8);
  run.add(0, 4, solving, rank_of(0)).add(4, 8, in_barrier, rank_of(0));
  run.add(0, 4, solving, rank_of(1)).add(4, 8, "p;f (a.py:5);dgemm (libblas.so.3) 1", rank_of(1));
  EXPECT_EQ(verdict_on(run.profile), "imbalance 25% at 5; ");

  MadeUpRun moving(8);
  moving.add(0, 4, solving, rank_of(0)).add(4, 8, in_barrier, rank_of(0));
  moving.add(0, 4, in_barrier, rank_of(1)).add(4, 8, solving, rank_of(1));
  EXPECT_EQ(verdict_on(moving.profile), "imbalance 50% at 1; ");

  MadeUpRun talkative(8);
  for (uint32_t number = 0; number < 4; ++number) {
    talkative.add(0, 8, std::string(solving).append(in_barrier), rank_of(number));
  }
  EXPECT_EQ(verdict_on(talkative.profile), "mpi 50% at 2; ");
}

TEST(Findings, SeeAThreadOfAPoolRunLong) {
  MadeUpRun run(4);
  run.add(0, 1, "p;f (a.c:1);GOMP_parallel (libgomp.so.1);f (a.c:3) 1")
      .add(1, 4, "p;f (a.c:1);GOMP_parallel (libgomp.so.1) 1");
  run.add(0, 4, "p;f (a.c:1);[worker];f (a.c:3) 1", worker(2));
  EXPECT_EQ(verdict_on(run.profile), "imbalance 40% at 3; ");
}

TEST(JobRanking, PutsTheMostWastefulFirstOfMoreJobsThanStayUnpacked) {
  const ScratchDirectory folder;
  for (const int start : {0, 30}) {
    MadeUpRun window(30, start);
    for (uint32_t pid = 11; pid < 17; ++pid) {
      window.add(0, 4, solving, {.tid = pid, .pid = pid, .command = fmt::format("solve{}", pid)});
    }
    window.add(0, 30, solving, {.tid = 2, .pid = 2, .job = "7", .command = "fit"});
    folder.write(fmt::format("{}.pb.gz", start), to_pprof(window.profile));
  }
  JobRanking ranking;
  ASSERT_TRUE(load_profile_parts(
      std::vector{folder.path()}, {.with_timeline = true}, JobRanking::job_of,
      [&](const std::string& name, const Profile& job) { ranking.add(name, job); }));
  const std::string text = ranking.text(9, {});
  EXPECT_THAT(text, testing::ContainsRegex(
                        "0.0500 +0.0167 .* of 4 +7 +75.0% idle-cores at f \\(a.py:1\\); fit\n"
                        "( +0.0 [^\n]*\\(solve1[1-6]\\) +none; solve1[1-6]\n){6}"));
}

}  // namespace
}  // namespace hotline
