#include <random>

#include <gmock/gmock.h>

#include "tests/unit/attribution/scene.h"

namespace hotline {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;
using testing::Pair;

// An OpenMP program whose samples come at even intervals.
class OpenMp : public Scene {
 public:
  explicit OpenMp(Duration interval = std::chrono::milliseconds(1))
      : Scene({.meanwhile = false}), interval_(interval) {}

  void launcher(const std::string& site, const std::string& body = "body") {
    runs(next(main), "app;" + site + ";GOMP_parallel@libgomp.so.1;" + body);
  }
  void other_launcher(const std::string& site) {
    runs(next(other), "app;" + site + ";GOMP_parallel@libgomp.so.1;body");
  }
  void snapshot(const std::string& site) {
    is_asleep(next(main), "app;" + site + ";GOMP_parallel@libgomp.so.1;futex@libc.so.6");
  }
  void serial() { runs(next(main), "app;serial"); }
  // `line` marks the sample, to tell afterwards where it went.
  void worker(const std::string& line, const std::string& body = "body") {
    runs(next(pool), "app;start_thread@libc.so.6;loop@libgomp.so.1;" + body + ";" + line);
  }

  // Without the launchers' own samples.
  Counts work() {
    Counts counts = result();
    std::erase_if(counts, [](const auto& stack) {
      return contains(stack.first, "GOMP_parallel") || stack.first == "app;serial";
    });
    return counts;
  }

  const Thread main = start_process(1);
  const Thread pool = start_thread(main, 2);
  const Thread other = start_thread(main, 3);

 private:
  Thread next(const Thread& thread) {
    now += interval_;
    return thread;
  }

  Duration interval_;
};

TEST(WorkerPools, LongRegionsJoinTheirOwnSiteAndBoundariesStayAtTheRoot) {
  OpenMp run;
  for (const std::string site : {"a", "b", "a"}) {
    for (int i = 0; i < 20; ++i) {
      run.launcher(site);
      run.worker("in_" + site);
    }
  }
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;a;[worker];body;in_a", 38),
                                      Pair("app;b;[worker];body;in_b", 19),
                                      Pair("app;start_thread;loop;body;in_a", 2),
                                      Pair("app;start_thread;loop;body;in_b", 1)));
}

TEST(WorkerPools, ShortRegionsOfOneBodyAreWrongInUnderOnePercentWhateverTheirShares) {
  std::mt19937 random(3);
  for (const double share : {0.5, 0.1, 0.03, 0.01, 0.002, 0.0}) {
    std::bernoulli_distribution is_rare(share);
    OpenMp run;
    constexpr int samples = 3000;
    for (int i = 0; i < samples; ++i) {
      run.launcher(is_rare(random) ? "rare" : "usual");
      run.worker(is_rare(random) ? "in_rare" : "in_usual");
    }
    auto counts = run.work();
    EXPECT_LT(counts["app;usual;[worker];body;in_rare"] + counts["app;rare;[worker];body;in_usual"],
              samples / 100);
    if (share < 0.005) {
      EXPECT_GT(counts["app;usual;[worker];body;in_usual"], 0.98 * samples);
    }
  }
}

TEST(WorkerPools, SitesThatTakeTurnsInStepWithTheSamplesDoNotGetEachOthersWork) {
  // A turn at both sites takes 40 steps and a period 41, so each sample is one step further on.
  constexpr int turn = 40;
  const auto site_at = [](int step) { return std::string(step % turn < 30 ? "a" : "b"); };
  constexpr int workers_lead = 15;
  OpenMp run;
  for (int step = 0; step < 20 * turn; ++step) {
    run.launcher(site_at(step), "body;for_" + site_at(step) + ";exp");
    run.worker("for_" + site_at(step + workers_lead) + ";exp");
  }
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;a;[worker];body;for_a;exp", 20 * 19),
                                      Key("app;start_thread;loop;body;for_a;exp"),
                                      Key("app;start_thread;loop;body;for_b;exp")));
}

TEST(WorkerPools, AFunctionTooRareToMissAtASiteJoinsThere) {
  OpenMp run;
  for (int i = 0; i < 100; ++i) run.launcher("a", i < 5 ? "body;rare" : "body");
  for (int i = 0; i < 100; ++i) run.launcher("b");
  run.worker("rare");
  run.launcher("b");
  EXPECT_THAT(run.work(), ElementsAre(Key("app;b;[worker];body;rare")));
}

TEST(WorkerPools, WorkOfAnotherBodyDoesNotJoin) {
  OpenMp run;
  for (int i = 0; i < 20; ++i) {
    run.launcher("a", "first");
    run.worker("x", "second");
  }
  EXPECT_THAT(run.work(), ElementsAre(Key("app;start_thread;loop;second;x")));
}

TEST(WorkerPools, WorkThatTwoThreadsMayHaveLaunchedJoinsOnlyOnceOneHasEnded) {
  OpenMp run;
  for (int i = 0; i < 30; ++i) {
    run.launcher("a");
    if (i < 10) run.other_launcher("b");  // Then it sleeps in its region.
    if (i == 20) run.attribution.thread_ended(run.other->process, run.other->tid(), run.now);
    run.worker("x");
  }
  run.launcher("a");
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;a;[worker];body;x", 10),
                                      Pair("app;start_thread;loop;body;x", 20)));
}

TEST(WorkerPools, SerialCodeBetweenRegionsBreaksTheRun) {
  OpenMp run;
  for (int i = 0; i < 20; ++i) run.launcher("a");
  run.worker("x");
  run.serial();
  run.launcher("a");
  EXPECT_THAT(run.work(), ElementsAre(Key("app;start_thread;loop;body;x")));
}

TEST(WorkerPools, ASleepingLauncherIsReadOnDemand) {
  OpenMp run;
  EXPECT_THAT(run.attribution.request_snapshots(run.now).threads, IsEmpty());
  for (int i = 0; i < 20; ++i) {
    run.worker("x");
    run.snapshot("a");
  }
  run.worker("y");
  run.attribution.request_snapshots(run.now);
  run.worker("y");
  EXPECT_THAT(run.attribution.request_snapshots(run.now).threads, ElementsAre(Pair(1, 1)));
  EXPECT_THAT(run.work(), Contains(Pair("app;a;[worker];body;x", 19)));
}

TEST(WorkerPools, WorkThatWaitsTooLongOrInTooGreatANumberStaysAtTheRoot) {
  for (const auto& [interval, room] : {std::pair(Duration(std::chrono::milliseconds(1)), 1000UL),
                                       std::pair(Duration(1), Attribution::most_held)}) {
    OpenMp run(interval);
    for (int i = 0; i < 20; ++i) run.launcher("a");
    for (size_t i = 0; i < room + 5; ++i) run.worker("x");
    run.launcher("a");
    EXPECT_THAT(run.work(), ElementsAre(Pair("app;a;[worker];body;x", room),
                                        Pair("app;start_thread;loop;body;x", 5)));
  }
}

TEST(WorkerPools, AnIdleWorkerStaysAtTheRoot) {
  OpenMp run;
  for (int i = 0; i < 20; ++i) run.launcher("a");
  run.runs(run.pool, "app;start_thread@libc.so.6;loop@libgomp.so.1;spin@libgomp.so.1");
  run.has_slept(run.pool, "app;start_thread@libc.so.6;loop@libgomp.so.1;futex@libc.so.6");
  run.launcher("a");
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;start_thread;loop;futex", 1),
                                      Pair("app;start_thread;loop;spin", 1)));
}

}  // namespace
}  // namespace hotline
