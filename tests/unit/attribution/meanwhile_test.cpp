#include <random>

#include <gmock/gmock.h>

#include "tests/unit/attribution/scene.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;
using testing::Pair;

// A main thread and one that works. Each step takes one period, with the work in its middle.
class TwoThreads : public Scene {
 public:
  using Scene::Scene;

  void wait_at(const std::string& line, const std::string& work, int steps = 1) {
    for (int i = 0; i < steps; ++i) {
      is_asleep(main, "app;" + line + ";join@threading;futex@libc.so.6");
      step(work);
    }
  }
  void run_at(const std::string& line, const std::string& work, int steps = 1) {
    for (int i = 0; i < steps; ++i) {
      runs(main, "app;" + line + ";compute@numpy");
      step(work);
    }
  }
  void step(const std::string& work) {
    now += period / 2;
    if (!work.empty()) runs(worker, "app;" + work);
    now += period / 2;
  }

  // Without the main thread's own samples.
  Counts work() {
    Counts counts = result();
    std::erase_if(counts, [](const auto& stack) { return stack.first.ends_with(";compute"); });
    return counts;
  }

  const Thread main = start_process(1);
  const Thread worker = start_thread(main, 2);
};

TEST(Meanwhile, WorkGoesUnderTheLineThatWaitsAndWorkBetweenTwoWaitsUnderTheirCaller) {
  TwoThreads run;
  run.wait_at("main;first", "a", 50);
  run.wait_at("main;second", "b", 50);
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;b", 1), Pair("app;main;[meanwhile];a", 1),
                                      Pair("app;main;first;[meanwhile];a", 49),
                                      Pair("app;main;second;[meanwhile];b", 49)));
}

TEST(Meanwhile, AWaitThatNoSnapshotHasSeenYetIsNotTakenForTheOneBefore) {
  TwoThreads run;
  run.wait_at("main;first", "", 50);
  for (int i = 0; i < 5; ++i) run.step("b");
  run.run_at("main;second", "");
  run.wait_at("main;second", "", 50);
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;b", 1), Pair("app;main;[meanwhile];b", 4)));
}

TEST(Meanwhile, ItCanBeTurnedOff) {
  TwoThreads run({.period = Scene::period, .meanwhile = false});
  run.wait_at("main", "a", 50);
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;a", 50)));
  EXPECT_THAT(run.attribution.request_snapshots(run.now).threads, IsEmpty());
}

TEST(Meanwhile, AMainThreadThatComputesOrWaitsForTheGilDoesNotWaitForOthers) {
  TwoThreads run;
  for (int i = 0; i < 50; ++i) {
    run.run_at("main", "a");
    run.is_asleep(run.main, "app;main;[gil]");
    run.step("a");
  }
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;a", 100)));
}

TEST(Meanwhile, ALineWhoseThreadsKeepTheGilWaitsFromItsStartUpToTheExit) {
  TwoThreads run;
  const auto is_blocked = [&] {
    for (int i = 0; i < 10; ++i) {
      run.is_asleep(run.main, "app;main;[gil]");
      run.step("a");
    }
  };
  is_blocked();
  run.wait_at("main", "a");
  is_blocked();
  run.is_asleep(run.main, "app;main;[gil]");
  run.step("");
  for (int i = 0; i < 30; ++i) run.wait_at("shutdown@threading", "");
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;main;[meanwhile];a", 21)));
}

TEST(Meanwhile, ALineWhoseWaitsAreSeldomSeenWaitsWhileItsThreadMissesSamples) {
  const auto work_after_a_wait = [](int steps_in_a_turn) {
    TwoThreads run;
    run.wait_at("main", "");
    run.run_at("main", "");
    int steps = 0;
    for (const Timestamp end = run.now + 400ms; run.now < end; run.run_at("main", "a"), ++steps) {
      for (int i = 1; i < steps_in_a_turn; ++i, ++steps) run.step("a");
    }
    for (int i = 1; i < steps_in_a_turn; ++i) run.step("");
    run.run_at("main", "");
    return 100 * run.work()["app;main;[meanwhile];a"] / steps;
  };
  EXPECT_EQ(work_after_a_wait(4), 100);
  EXPECT_EQ(work_after_a_wait(1), 0);
}

TEST(Meanwhile, AWaitOutsideTheUsersCodeMovesNothing) {
  TwoThreads run;
  run.wait_at("serve@library", "a", 50);
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;a", 50)));
}

TEST(Meanwhile, ALibraryThatPollsStillWaits) {
  TwoThreads run;
  for (int i = 0; i < 20; ++i) {
    run.wait_at("main", "a");
    run.run_at("main", "a", 3);
  }
  run.runs(run.main, "app;main;sched_yield@libc.so.6");
  EXPECT_THAT(run.work(), Contains(Pair("app;main;[meanwhile];a", 80)));
}

TEST(Meanwhile, ABackgroundThreadIsUnderALineOnlyWhileThatWaits) {
  TwoThreads run;
  for (int i = 0; i < 5; ++i) {
    run.wait_at("sleep", "during_sleep", 40);
    run.run_at("work", "during_work", 40);
  }
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;during_sleep", 5), Pair("app;during_work", 200),
                                      Pair("app;sleep;[meanwhile];during_sleep", 195)));
}

TEST(Meanwhile, QuickTurnsAtTwoLinesAreWrongInUnderOnePercentAndGoToTheirCaller) {
  std::mt19937 random(5);
  for (const double share : {0.5, 0.1, 0.03, 0.015, 0.005}) {
    std::bernoulli_distribution is_rare(share);
    TwoThreads run;
    constexpr int samples = 6000;
    for (int i = 0; i < samples; ++i) {
      run.wait_at(is_rare(random) ? "main;rare" : "main;usual",
                  is_rare(random) ? "in_rare" : "in_usual");
    }
    auto counts = run.work();
    EXPECT_LT(
        counts["app;main;usual;[meanwhile];in_rare"] + counts["app;main;rare;[meanwhile];in_usual"],
        samples / 100);
    EXPECT_EQ(counts["app;in_rare"] + counts["app;in_usual"], 1);
  }
}

TEST(Meanwhile, NothingIsClaimedAcrossALongSilence) {
  TwoThreads run;
  run.wait_at("main", "", 50);
  run.step("a");
  run.now += 1s;
  run.wait_at("main", "", 50);
  EXPECT_THAT(run.work(), ElementsAre(Key("app;a")));
}

TEST(Meanwhile, ShortRegionsOfOneLibraryCallGoUnderItsLineAndSpinningDoesNot) {
  TwoThreads run;
  const std::string pool = "start_thread@libc.so.6;loop@libgomp.so.1";
  for (int i = 0; i <= 100; ++i) {
    const std::string site = i % 2 == 0 ? "panel@lapack" : "update@lapack";
    run.runs(run.main, "app;solve;" + site + ";GOMP_parallel@libgomp.so.1;body@lapack");
    if (i < 100) run.step(i % 4 == 0 ? pool : pool + ";body@lapack");
  }
  EXPECT_THAT(run.work(),
              testing::IsSupersetOf({Pair("app;solve;[meanwhile];start_thread;loop;body", 75),
                                     Pair("app;start_thread;loop", 25)}));
}

TEST(Meanwhile, ShortRegionsOfTwoLinesGoToTheirCallerHoweverLongTheRunsSeem) {
  TwoThreads run;
  for (int i = 0; i <= 200; ++i) {
    const std::string line = i / 16 % 2 == 0 ? "first" : "second";
    run.runs(run.main, "app;main;" + line + ";GOMP_parallel@libgomp.so.1;seen@lapack");
    if (i < 200) run.step("start_thread@libc.so.6;loop@libgomp.so.1;unseen@lapack");
  }
  EXPECT_THAT(run.work(), Contains(Pair("app;main;[meanwhile];start_thread;loop;unseen", 200)));
}

TEST(Meanwhile, WorkThatTheMainThreadOnlyRunsAtAnotherLineGoesToTheCallerOfBoth) {
  // In step with the samples, the main thread shows one line for far more than 64 in a row.
  TwoThreads run;
  const auto launch = [&](const std::string& line, const std::string& work, int steps) {
    const std::string own = "app;main;" + line + ";GOMP_parallel@libgomp.so.1;body;for_" + line;
    for (int i = 0; i < steps; ++i) {
      run.runs(run.main, own);
      run.step(work.empty() ? "" : "start_thread@libc.so.6;loop@libgomp.so.1;body;" + work);
    }
  };
  launch("second", "", 50);
  launch("first", "", 50);
  launch("first", "for_second", 100);
  launch("first", "", 50);
  EXPECT_THAT(run.work(),
              Contains(Pair("app;main;[meanwhile];start_thread;loop;body;for_second", 100)));
}

TEST(Meanwhile, TheMainThreadsUnplacedTimeInTheKernelGoesToALineOnlyWhileThatWaits) {
  TwoThreads run;
  run.wait_at("main;first", "", 50);
  run.is_in_kernel(run.main, "app;[kernel]");
  run.wait_at("main;first", "", 50);
  run.wait_at("main;second", "", 3);
  run.is_in_kernel(run.main, "app;[kernel]");
  run.wait_at("main;second", "", 50);
  run.run_at("main;third", "", 50);
  run.is_in_kernel(run.main, "app;[kernel]");
  run.run_at("main;third", "", 50);
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;[kernel]", 1), Pair("app;main;[kernel]", 1),
                                      Pair("app;main;first;[kernel]", 1)));
}

TEST(Meanwhile, OldTimeInTheKernelTakesNoStackFromALaterPhase) {
  TwoThreads run;
  const auto spend = [&](const auto& step) {
    const Timestamp middle = run.now + 100ms;
    for (const Timestamp end = run.now + 500ms; run.now < end;) step();
    return middle;
  };
  const Timestamp waiting = spend([&] { run.wait_at("main;first", ""); });
  const Timestamp computing = spend([&] { run.run_at("main;second", ""); });
  const Timestamp looping = spend([&] { run.run_at("main;third", ""); });
  for (const Timestamp spent : {waiting, computing, looping}) {
    run.is_in_kernel(run.main, "app;main;save;[kernel]", Scene::period, run.now - spent);
  }
  run.run_at("main;third", "", 50);
  EXPECT_THAT(run.work(), ElementsAre(Pair("app;[kernel]", 1), Pair("app;main;first;[kernel]", 1),
                                      Pair("app;main;save;[kernel]", 1)));
}

TEST(Meanwhile, SleepIsNotWork) {
  TwoThreads run;
  run.wait_at("main", "", 50);
  run.has_slept(run.worker, "app;idle");
  run.wait_at("main", "", 50);
  EXPECT_THAT(run.work(), ElementsAre(Key("app;idle")));
}

TEST(Meanwhile, DescendantsGoUnderEachWaitAndKeepTheNameOfAnotherProgram) {
  Scene run;
  const auto script = run.start_process(1);
  const auto fork = run.start_process(2, script);
  const auto shell = run.start_process(3, script, 30);
  const auto solver = run.start_process(4, shell, 40);
  for (int i = 0; i <= 40; ++i) {
    run.is_asleep(script, "python;script;wait@subprocess");
    run.is_asleep(shell, "sh;wait4@libc.so.6");
    run.is_asleep(solver, "solver;main;join@libc.so.6");
    run.now += Scene::period;
    if (i == 40) break;
    run.runs(fork, "python;task");
    run.runs(Scene::start_thread(solver, 5), "solver;step");
    run.now += Scene::period;
  }
  EXPECT_THAT(run.result(),
              ElementsAre(Pair("python;script;[meanwhile];solver;main;[meanwhile];step", 40),
                          Pair("python;script;[meanwhile];task", 40)));
}

TEST(Meanwhile, AProvenJoinStaysAndFollowsItsLauncher) {
  for (const bool main_launches : {true, false}) {
    TwoThreads run;
    const auto launcher = main_launches ? run.main : Scene::start_thread(run.main, 3);
    for (int i = 0; i <= 40; ++i) {
      if (!main_launches) run.wait_at("main", "");
      run.is_asleep(launcher, "app;site;GOMP_parallel@libgomp.so.1;futex@libc.so.6");
      run.step(i < 40 ? "start_thread@libc.so.6;loop@libgomp.so.1;body" : "");
    }
    EXPECT_THAT(run.work(),
                ElementsAre(Pair(main_launches ? "app;site;[worker];body"
                                               : "app;main;[meanwhile];site;[worker];body",
                                 40)));
  }
}

TEST(Meanwhile, TheMainThreadIsReadOnlyWhileOthersWorkAndOftenOnlyInAYoungWait) {
  TwoThreads run;
  run.run_at("main", "", 10);
  EXPECT_THAT(run.attribution.request_snapshots(run.now).threads, IsEmpty());

  run.wait_at("join", "a", 10);
  EXPECT_THAT(run.attribution.request_snapshots(run.now).threads, ElementsAre(Pair(1, 1)));
  EXPECT_LT(run.attribution.request_snapshots(run.now).interval, 10ms);
  run.wait_at("join", "a", 1s / Scene::period);
  EXPECT_NEAR(seconds_in(run.attribution.request_snapshots(run.now).interval), 0.026, 0.002);
  run.wait_at("join", "a", 1s / Scene::period);
  EXPECT_EQ(run.attribution.request_snapshots(run.now).interval, Duration::max());
  run.run_at("join", "a", 1);  // As a library does that polls.
  run.wait_at("join", "a", 10);
  EXPECT_LT(run.attribution.request_snapshots(run.now).interval, 10ms);

  run.attribution.process_ended(run.main->process);
  EXPECT_THAT(run.attribution.request_snapshots(run.now).threads, IsEmpty());
}

TEST(Attribution, AProfileThatIsDueGetsAllOfAnEndedProcessAndWaitsForTheOthers) {
  Scene run;
  const auto parent = run.start_process(1);
  const auto ends = run.start_process(2, parent);
  const auto stays = run.start_process(3, parent);
  run.runs(ends, "app;ended");
  run.runs(stays, "app;alive");
  run.runs(parent, "app;parent");
  EXPECT_THAT(run.released(), ElementsAre(Key("app;parent")));

  run.attribution.process_ended(ends->process);
  run.attribution.release_ended_processes();
  EXPECT_THAT(run.released(), ElementsAre(Key("app;ended"), Key("app;parent")));
  EXPECT_THAT(run.result(),
              ElementsAre(Pair("app;alive", 1), Pair("app;ended", 1), Pair("app;parent", 1)));
}

}  // namespace
}  // namespace hotline
