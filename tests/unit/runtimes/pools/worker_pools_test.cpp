#include "runtimes/pools/worker_pools.h"

#include <random>

#include <gmock/gmock.h>

#include "runtimes/pools/pool_frames.h"

namespace hotline {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Key;
using testing::Pair;

// Plays samples of an OpenMP program, at even intervals, to WorkerPools.
class PoolReplay {
 public:
  static constexpr pid_t main_thread = 1;
  static constexpr pid_t pool_thread = 2;

  explicit PoolReplay(Duration interval = std::chrono::milliseconds(1)) : interval_(interval) {}

  void launcher(const std::string& site, const std::string& body = "body",
                pid_t tid = main_thread) {
    EXPECT_FALSE(play(tid, {{site, "app"}, {"GOMP_parallel", "libgomp.so.1"}, {body, "app"}}));
  }
  void snapshot(const std::string& site) {
    EXPECT_TRUE(play(main_thread,
                     {{site, "app"}, {"GOMP_parallel", "libgomp.so.1"}, {"futex", "libc.so.6"}},
                     true, 0));
  }
  std::vector<pid_t> silent_launchers() { return pools_.take_silent_launchers(main_thread); }
  void serial() { EXPECT_FALSE(play(main_thread, {{"serial", "app"}})); }
  // `line` marks the sample, to tell afterwards where it went.
  void worker(const std::string& line, const std::string& body = "body") {
    EXPECT_TRUE(play(
        pool_thread,
        {{"start_thread", "libc.so.6"}, {"loop", "libgomp.so.1"}, {body, "app"}, {line, "app"}}));
  }
  bool idle_worker(bool asleep) {
    return play(pool_thread,
                {{"start_thread", "libc.so.6"}, {"loop", "libgomp.so.1"}, {"futex", "libc.so.6"}},
                asleep);
  }

  std::map<std::string, uint64_t> result() {
    pools_.stop_waiting();
    std::map<std::string, uint64_t> counts;
    for (const WorkerStack& work : pools_.release()) {
      std::string text;
      for (const StackFrame& frame : work.stack.frames) text += frame.call->name + ';';
      counts[text] += work.samples;
    }
    return counts;
  }

 private:
  bool play(pid_t tid, const std::vector<std::pair<std::string, std::string>>& frames,
            bool asleep = false, uint64_t weight = 1) {
    CallStack stack;
    for (const auto& [name, module] : frames) {
      Call call{.name = name, .module = module};
      call.pool_role = pool_role_of(call);
      stack.frames.push_back({std::make_shared<const Call>(call)});
    }
    now_ += interval_;
    return pools_.take({now_, main_thread, tid, Sample{.weight = weight, .off_cpu = asleep}},
                       stack);
  }

  WorkerPools pools_{false};
  Duration interval_;
  Timestamp now_;
};

TEST(WorkerPools, LongRegionsJoinTheirOwnSiteAndBoundariesStayAtTheRoot) {
  PoolReplay replay;
  for (const std::string site : {"a", "b", "a"}) {
    for (int i = 0; i < 20; ++i) {
      replay.launcher(site);
      replay.worker("in_" + site);
    }
  }
  EXPECT_THAT(replay.result(),
              ElementsAre(Pair("a;[worker];body;in_a;", 38), Pair("b;[worker];body;in_b;", 19),
                          Pair("start_thread;loop;body;in_a;", 2),
                          Pair("start_thread;loop;body;in_b;", 1)));
}

TEST(WorkerPools, ShortRegionsOfOneBodyAreWrongInUnderOnePercentWhateverTheirShares) {
  std::mt19937 random(3);
  for (const double share : {0.5, 0.1, 0.03, 0.01, 0.002}) {
    std::bernoulli_distribution is_rare(share);
    PoolReplay replay;
    constexpr int samples = 3000;
    for (int i = 0; i < samples; ++i) {
      replay.launcher(is_rare(random) ? "rare" : "usual");
      replay.worker(is_rare(random) ? "in_rare" : "in_usual");
    }
    auto counts = replay.result();
    EXPECT_LT(counts["usual;[worker];body;in_rare;"] + counts["rare;[worker];body;in_usual;"],
              samples / 100);
  }
}

TEST(WorkerPools, WorkOfAnotherBodyDoesNotJoin) {
  PoolReplay replay;
  for (int i = 0; i < 20; ++i) {
    replay.launcher("a", "first");
    replay.worker("x", "second");
  }
  EXPECT_THAT(replay.result(), ElementsAre(Key("start_thread;loop;second;x;")));
}

TEST(WorkerPools, WorkThatTwoThreadsMayHaveLaunchedDoesNotJoin) {
  PoolReplay replay;
  for (int i = 0; i < 20; ++i) {
    replay.launcher("a");
    if (i < 10) replay.launcher("b", "body", 3);  // Then it sleeps in its region.
    replay.worker("x");
  }
  EXPECT_THAT(replay.result(), ElementsAre(Key("start_thread;loop;body;x;")));
}

TEST(WorkerPools, SerialCodeBetweenRegionsBreaksTheRun) {
  PoolReplay replay;
  for (int i = 0; i < 20; ++i) replay.launcher("a");
  replay.worker("x");
  replay.serial();
  replay.launcher("a");
  EXPECT_THAT(replay.result(), Contains(Key("start_thread;loop;body;x;")));
}

TEST(WorkerPools, ASleepingLauncherIsReadOnDemand) {
  PoolReplay replay;
  EXPECT_THAT(replay.silent_launchers(), ElementsAre());
  for (int i = 0; i < 20; ++i) {
    replay.worker("x");
    replay.snapshot("a");
  }
  replay.worker("y");
  replay.silent_launchers();
  replay.worker("y");
  EXPECT_THAT(replay.silent_launchers(), ElementsAre(PoolReplay::main_thread));
  EXPECT_THAT(replay.result(), Contains(Pair("a;[worker];body;x;", 19)));
}

TEST(WorkerPools, WorkThatWaitsTooLongOrInTooGreatANumberStaysAtTheRoot) {
  for (const auto& [interval, room] :
       {std::pair(Duration(std::chrono::milliseconds(1)), 1000), std::pair(Duration(1), 30'000)}) {
    PoolReplay replay(interval);
    for (int i = 0; i < 20; ++i) replay.launcher("a");
    for (int i = 0; i < room + 5; ++i) replay.worker("x");
    replay.launcher("a");
    EXPECT_THAT(replay.result(), ElementsAre(Pair("a;[worker];body;x;", room),
                                             Pair("start_thread;loop;body;x;", 5)));
  }
}

TEST(WorkerPools, IdleSpinningStaysAtTheRootAndIdleSleepIsDropped) {
  PoolReplay replay;
  EXPECT_FALSE(replay.idle_worker(false));
  EXPECT_TRUE(replay.idle_worker(true));
  EXPECT_THAT(replay.result(), ElementsAre());
}

}  // namespace
}  // namespace hotline
