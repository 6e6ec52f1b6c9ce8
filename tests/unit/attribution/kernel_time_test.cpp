#include <gmock/gmock.h>

#include "tests/unit/attribution/scene.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;
using testing::Contains;
using testing::Pair;

TEST(KernelStacks, GetTheNativeFramesThatSamplesShowBetweenTheirPythonFrames) {
  Scene scene;
  const auto main = scene.start_process(10);
  scene.is_in_kernel(main, "app;fit.py;cost.py;load.py;[kernel]");
  scene.runs(main, "app;fit.py;minimize@scipy.so;cost.py;dot@blas.so");
  scene.runs(main, "app;other.py;map@tools.so;cost.py;load.py");
  EXPECT_THAT(scene.result(), Contains(Pair("app;fit.py;minimize;cost.py;load.py;[kernel]", 1)));
}

TEST(KernelStacks, TakeNothingFromAnotherThreadOrFromACallThatIsNotTheirs) {
  Scene scene;
  const auto main = scene.start_process(10);
  scene.is_in_kernel(main, "app;fit.py;load.py;[kernel]");
  scene.runs(main, "app;fit.py;minimize@scipy.so;cost.py");
  scene.runs(Scene::start_thread(main, 11), "app;fit.py;map@tools.so;load.py");
  EXPECT_THAT(scene.result(), Contains(Pair("app;fit.py;load.py;[kernel]", 1)));
}

TEST(KernelStacks, WithoutEvidenceStayAtTheRootWhateverRanAround) {
  Scene scene;
  const auto main = scene.start_process(10);
  scene.runs(main, "app;main;compute");
  scene.is_in_kernel(main, "app;[kernel]");
  scene.runs(main, "app;main;compute");
  EXPECT_THAT(scene.result(), Contains(Pair("app;[kernel]", 1)));
}

TEST(KernelStacks, OfAnotherThreadGoUnderTheLineThatWaits) {
  Scene scene;
  const auto main = scene.start_process(10);
  scene.is_asleep(main, "app;main;wait@libc.so.6");
  scene.now += 1ms;
  scene.is_in_kernel(main, "app;[kernel]");  // It is late, and says nothing of the wait.
  scene.is_in_kernel(Scene::start_thread(main, 11), "app;load.py;[kernel]");
  scene.now += 1ms;
  scene.is_asleep(main, "app;main;wait@libc.so.6");
  EXPECT_THAT(scene.result(), Contains(Pair("app;main;[meanwhile];load.py;[kernel]", 1)));
}

TEST(KernelStacks, OfALaterPhaseAreTakenAwayEvenWithoutMeanwhile) {
  Scene scene({.period = Scene::period, .meanwhile = false});
  const auto main = scene.start_process(10);
  const auto run_for_500_ms = [&](std::string_view stack) {
    for (int i = 0; i < 100; ++i, scene.now += Scene::period) scene.runs(main, stack);
  };
  run_for_500_ms("app;load");
  run_for_500_ms("app;save");
  scene.is_in_kernel(main, "app;save;[kernel]", Scene::period, 900ms);
  scene.is_in_kernel(main, "app;save;[kernel]", Scene::period, 400ms);
  run_for_500_ms("app;save");
  EXPECT_THAT(scene.result(), Contains(Pair("app;[kernel]", 1)));
  EXPECT_THAT(scene.result(), Contains(Pair("app;save;[kernel]", 1)));
}

TEST(KernelStacks, ThatComeLateInAChildStillWaitForWordOfItsParent) {
  Scene scene;
  const auto parent = scene.start_process(10);
  const auto child = scene.start_process(11, parent);
  scene.is_asleep(parent, "app;main;wait@libc.so.6");
  scene.now += 1ms;
  scene.is_in_kernel(child, "app;save;[kernel]", Scene::period, 300ms);
  scene.now += 400ms;
  scene.is_asleep(parent, "app;main;wait@libc.so.6");
  EXPECT_THAT(scene.result(), Contains(Pair("app;main;[meanwhile];save;[kernel]", 1)));
}

// A recording of cycles by a user who may not sample the kernel.
struct Cycles : testing::Test {
  // The process spends a tenth of a second, `in_kernel` of it in the kernel.
  void run(const Scene::Thread& thread, std::string_view stack, double gigahertz,
           Duration in_kernel = {}) {
    const Duration in_user_space = 100ms - in_kernel;
    const double cycles = gigahertz * static_cast<double>(in_user_space.count());
    for (int i = 0; i < 20; ++i, scene.now += Scene::period) {
      scene.runs(thread, stack, cycles / 20);
    }
    if (in_kernel > Duration()) scene.is_in_kernel(thread, "app;[kernel]", in_kernel);
    scene.attribution.cpu_time_used(thread->process, scene.now - 1ns, in_user_space);
  }

  double milliseconds_of(const std::string& stack) {
    return scene.values_of(stack).extra[Observation::cpu_time_index] / 1e6;
  }

  Scene scene{{.period = Scene::period, .weights_are_time = false}};
  Scene::Thread main = scene.start_process(10);
};

TEST_F(Cycles, TheKernelGetsAsLargeAShareOfThemAsOfTheTime) {
  for (int i = 0; i < 30; ++i) run(main, "app;compute", 2.5, 60ms);
  const double kernel = scene.values_of("app;[kernel]").cost.weight;
  EXPECT_NEAR(kernel / (kernel + scene.values_of("app;compute").cost.weight), 0.6, 1e-6);
  EXPECT_NEAR(milliseconds_of("app;[kernel]"), 1800, 0.01);
  EXPECT_NEAR(milliseconds_of("app;compute"), 1200, 0.01);
}

TEST_F(Cycles, TimeFollowsAClockRateThatChanges) {
  for (int i = 0; i < 10; ++i) run(main, "app;fast", 4);
  for (int i = 0; i < 10; ++i) run(main, "app;slow", 1);
  EXPECT_NEAR(milliseconds_of("app;fast"), 1000, 0.01);
  EXPECT_NEAR(milliseconds_of("app;slow"), 1000, 0.01);
  EXPECT_DOUBLE_EQ(scene.values_of("app;fast").cost.weight, 4e9);
}

TEST_F(Cycles, AProcessThatEndsUnreadGetsTheAverageRate) {
  run(main, "app;compute", 2);
  scene.runs(scene.start_process(20), "brief;main", 6e6);
  EXPECT_NEAR(milliseconds_of("brief;main"), 3, 0.01);
}

TEST_F(Cycles, WithoutAnyReadingASampleIsOnePeriod) {
  scene.runs(main, "app;main", 123);
  EXPECT_NEAR(milliseconds_of("app;main"), 5, 0.01);
}

}  // namespace
}  // namespace hotline
