#include "sampling/drain/cpu_avoider.h"

#include <gtest/gtest.h>

#include "tests/unit/sampling/child.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

class CpuAvoiderTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(::sched_getaffinity(0, sizeof affinity_, &affinity_), 0);
    if (all.size() < 2) GTEST_SKIP() << "needs two CPUs";
  }
  void TearDown() override { ::sched_setaffinity(0, sizeof affinity_, &affinity_); }

  // Returns the CPU that the thread has left. The scheduler may move it first, at any moment.
  int meet_a_target() {
    for (int attempt = 0; attempt < 100; ++attempt) {
      const int cpu = ::sched_getcpu();
      avoider.avoid(std::array{cpu}, now += 10ms);
      if (std::ranges::count(own_cpus(), cpu) == 0) return cpu;
    }
    return -1;
  }

  std::vector<int> all_but(int cpu) const {
    std::vector<int> others = all;
    std::erase(others, cpu);
    return others;
  }

  const std::vector<int> all = own_cpus();
  bool is_any_idle = true;
  CpuAvoider avoider{[this] { return is_any_idle; }};
  Timestamp now = Clock::now();

 private:
  cpu_set_t affinity_{};
};

TEST_F(CpuAvoiderTest, StaysOffABusyCpuForAWhile) {
  const int busy = meet_a_target();
  ASSERT_GE(busy, 0);
  avoider.avoid(std::array{busy}, now + CpuAvoider::time_away / 2);
  EXPECT_EQ(own_cpus(), all_but(busy));
  avoider.avoid({}, now + CpuAvoider::time_away);
  EXPECT_EQ(own_cpus(), all);
}

TEST_F(CpuAvoiderTest, GoesBackWhenTheTargetFollows) {
  ASSERT_GE(meet_a_target(), 0);
  const int second = meet_a_target();
  ASSERT_GE(second, 0);
  EXPECT_EQ(own_cpus(), all_but(second));
}

TEST_F(CpuAvoiderTest, MayRunAnywhereOnceTargetsUseEveryCpu) {
  ASSERT_GE(meet_a_target(), 0);
  avoider.avoid(all, now);
  EXPECT_EQ(own_cpus(), all);
}

TEST_F(CpuAvoiderTest, StaysWhereNoCpuIsIdle) {
  is_any_idle = false;
  EXPECT_EQ(meet_a_target(), -1);
  EXPECT_EQ(own_cpus(), all);
}

TEST_F(CpuAvoiderTest, KeepsAnAffinityThatSomeoneElseHasSet) {
  const int busy = meet_a_target();
  ASSERT_GE(busy, 0);
  bind_to(busy);
  avoider.release();
  EXPECT_EQ(own_cpus(), std::vector{busy});
}

}  // namespace
}  // namespace hotline
