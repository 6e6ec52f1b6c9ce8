#include "recorder/task_shares.h"

#include <map>

#include <gtest/gtest.h>

namespace hotline {
namespace {

TEST(TaskShares, KeepTheTotalAndAreEqualInTheLongRun) {
  constexpr uint64_t period = 1000;
  constexpr int sleeps = 3000;
  const CallStack loop{
      .frames = {{marker_call("loop")}},
      .awaiting_tasks = {{marker_call("a")}, {marker_call("b")}, {marker_call("c")}}};
  for (const uint64_t periods : {1, 2, 3, 100}) {
    TaskShares shares{Duration(period)};
    std::map<std::string, uint64_t> weights;
    for (int round = 0; round < sleeps; ++round) {
      uint64_t total = 0;
      const Event sleep{.what = Sample{.weight = periods * period, .off_cpu = true}};
      for (const auto& [event, stack] : shares.divide(sleep, loop)) {
        ASSERT_EQ(stack.frames.size(), 2U);
        const uint64_t weight = std::get<Sample>(event.what).weight;
        ASSERT_TRUE(weight > 0 && weight % period == 0);
        total += weight;
        weights[stack.frames.back().call->name] += weight;
      }
      ASSERT_EQ(total, periods * period);
    }
    for (const char* task : {"a", "b", "c"}) {
      EXPECT_NEAR(
          static_cast<double>(weights[task]) / static_cast<double>(sleeps * periods * period),
          1.0 / 3, 0.04);
    }
  }
}

}  // namespace
}  // namespace hotline
