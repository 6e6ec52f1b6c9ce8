#include <gmock/gmock.h>

#include "tests/unit/attribution/scene.h"

namespace hotline {
namespace {

class JuliaScene : public Scene {
 public:
  using Scene::Scene;

  // Each step takes one period.
  void root_waits_at(const std::string& line, int steps) {
    for (int step = 0; step < steps; ++step, now += period / 2) {
      is_asleep(root_task, root + line + ";try_yieldto@sys.so");
      now += period / 2;
      runs(main, task + "on_main");
      runs(other, task + "on_other");
    }
  }
  void root_runs(const std::string& line, const std::string& beside_it, int steps) {
    for (int step = 0; step < steps; ++step, now += period / 2) {
      runs(main, root + line);
      now += period / 2;
      runs(other, beside_it);
    }
  }
  uint64_t count_ending_in(std::string_view end) {
    uint64_t sum = 0;
    for (const auto& [stack, count] : result()) sum += stack.ends_with(end) ? count : 0;
    return sum;
  }

  const std::string root = "julia;jl_repl_entrypoint@libjulia-internal.so;";
  const std::string task = "julia;start_task@libjulia-internal.so;";
  const std::string collector = "julia;[gc];jl_parallel_gc_threadfun@libjulia-internal.so";
  const Thread main = start_process(1);
  const Thread other = start_thread(main, 2);
  const Thread root_task = start_thread(main, no_thread);
};

TEST(JuliaTasks, TasksOfEveryThreadGoUnderTheLineAtWhichTheRootTaskWaits) {
  JuliaScene scene;
  scene.root_waits_at("main;threads", 51);
  EXPECT_EQ(scene.count_ending_in("main;threads;[meanwhile];start_task;on_main"), 50U);
  EXPECT_EQ(scene.count_ending_in("main;threads;[meanwhile];start_task;on_other"), 50U);
}

TEST(JuliaTasks, WaitsThatTakeQuickTurnsLeaveOnlyTheirCaller) {
  JuliaScene scene;
  for (int round = 0; round < 20; ++round) {
    scene.root_waits_at("main;first", 3);
    scene.root_waits_at("main;second", 1);
  }
  EXPECT_EQ(scene.count_ending_in(";main;[meanwhile];start_task;on_other"), 79U);
}

TEST(JuliaTasks, ATaskThatRunsBesideTheRootTaskStaysAtTheRoot) {
  JuliaScene scene;
  scene.root_runs("main;compute", scene.task + "background", 50);
  EXPECT_EQ(scene.count_ending_in("julia;start_task;background"), 50U);
}

TEST(JuliaTasks, TheCollectorsThreadsGoUnderTheLineThatCollects) {
  JuliaScene scene;
  scene.root_runs("main;allocate;[gc]", scene.collector, 10);
  scene.now += 10 * Scene::period;
  scene.root_runs("main;load;[gc]", scene.collector, 5);
  EXPECT_EQ(scene.count_ending_in("allocate;[meanwhile];[gc];jl_parallel_gc_threadfun"), 9U);
  // One lies between the collections of two lines.
  EXPECT_EQ(scene.count_ending_in("main;[meanwhile];[gc];jl_parallel_gc_threadfun"), 1U);
  EXPECT_EQ(scene.count_ending_in("load;[meanwhile];[gc];jl_parallel_gc_threadfun"), 5U);
}

TEST(JuliaTasks, ItIsTurnedOffWithMeanwhile) {
  JuliaScene scene({.period = Scene::period, .meanwhile = false});
  scene.root_waits_at("main;threads", 50);
  EXPECT_EQ(scene.count_ending_in("julia;start_task;on_main"), 50U);
}

}  // namespace
}  // namespace hotline
