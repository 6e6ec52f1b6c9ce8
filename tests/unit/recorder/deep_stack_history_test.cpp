#include "recorder/deep_stack_history.h"

#include <random>

#include <gtest/gtest.h>

namespace hotline {
namespace {

using namespace std::chrono_literals;

struct Verdicts {
  double accepted = 0;
  double wrong = 0;
};

// A thread goes back and forth between two callers, for random times with these means. It is
// sampled each millisecond, and read `delay` later. The results are shares of the samples.
Verdicts judge(Duration usual_stay, Duration rare_stay, Duration delay) {
  constexpr Duration length = 15s;
  std::mt19937 random(7);
  std::vector<Duration> switches;
  for (Duration time{}; time < 2 * length; switches.push_back(time)) {
    const Duration mean = switches.size() % 2 == 0 ? usual_stay : rare_stay;
    time += std::chrono::duration_cast<Duration>(mean * std::exponential_distribution()(random));
  }
  const auto caller_at = [&](Duration time) -> size_t {
    return (std::ranges::upper_bound(switches, time) - switches.begin()) % 2;
  };

  DeepStackHistory history;
  Verdicts verdicts;
  constexpr double one_sample = 1.0 / (length / 1ms);
  for (Duration time{}; time < length; time += 1ms) {
    const size_t read = caller_at(time + delay);
    if (!history.confirms(Address(0x1000), read, Timestamp(time), delay)) continue;
    verdicts.accepted += one_sample;
    if (read != caller_at(time)) verdicts.wrong += one_sample;
  }
  return verdicts;
}

TEST(DeepStackHistory, GivesFewWrongCallersAtAnyPaceAndDelay) {
  for (const Duration delay : {Duration(100us), Duration(3ms), Duration(50ms)}) {
    for (const Duration rare : {Duration(200us), Duration(2ms), Duration(20ms), Duration(200ms)}) {
      for (const int ratio : {1, 10, 100, 1000}) {
        EXPECT_LT(judge(ratio * rare, rare, delay).wrong, delay < 1ms ? 0.003 : 0.02)
            << delay.count() << ' ' << rare.count() << ' ' << ratio;
      }
    }
  }
}

TEST(DeepStackHistory, AcceptsNearlyAllOfLongStays) {
  EXPECT_GT(judge(500ms, 500ms, 100us).accepted, 0.98);
}

TEST(DeepStackHistory, AcceptsWhatWasReadDuringSleep) {
  EXPECT_NEAR(judge(1ms, 1ms, Duration()).accepted, 1, 1e-6);
}

}  // namespace
}  // namespace hotline
