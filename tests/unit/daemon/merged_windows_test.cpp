#include "daemon/worker/merged_windows.h"

#include <gmock/gmock.h>

namespace hotline {
namespace {

using namespace std::chrono_literals;

TEST(MergedWindows, KeepsTotalsAndBusyProcessesButNotTheIdsOfShortOnes) {
  MergedWindows merged(1h);
  uint32_t next_pid = 100;
  for (int minute = 0; minute < 60; ++minute) {
    Profile window;
    window.metadata = {.event = "cpu-clock", .unit = "nanoseconds", .duration = 1min};
    window.metadata.start += 1000h + minute * 1min;
    window.set_timeline(Timeline(50ms));
    const StackId stack = window.extend(StackId::Empty, window.intern(Frame{.name = "work"}));
    const auto add_sample = [&](uint32_t pid, Duration time) {
      const Labels labels{.thread = "solver", .tid = pid, .pid = pid, .rank = "3"};
      window.add(stack, window.intern(labels), {{1, 5e7}}, time);
    };
    for (Duration time{}; time < 1min; time += 2s) {
      add_sample(7, time);
      add_sample(next_pid++, time);
    }
    ASSERT_TRUE(merged.add(window));
  }

  const Profile& hour = merged.profile();
  ASSERT_EQ(hour.entries().size(), 2);
  EXPECT_EQ(hour.labels(hour.entries()[0].labels).pid, 7);
  EXPECT_EQ(hour.labels(hour.entries()[1].labels), (Labels{.thread = "solver", .rank = "3"}));
  EXPECT_EQ(hour.entries()[0].cost.samples, 1800);
  EXPECT_EQ(hour.entries()[1].cost.samples, 1800);
  EXPECT_EQ(hour.metadata.duration, 1h);
  EXPECT_THAT(hour.timeline().cells().size(), testing::AllOf(testing::Ge(12), testing::Le(26)));
}

}  // namespace
}  // namespace hotline
