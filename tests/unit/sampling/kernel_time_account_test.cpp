#include "sampling/cpu_time/kernel_time_account.h"

#include <array>
#include <random>

#include <gmock/gmock.h>

namespace hotline {
namespace {

using namespace std::chrono_literals;

constexpr Timestamp account_opened{1h};

Duration sum_of(const std::vector<KernelTimeAccount::Entry>& entries) {
  Duration sum{};
  for (const auto& entry : entries) sum += entry.time;
  return sum;
}

TEST(KernelTimeAccount, SaysWhenTimeWithoutAStackWasSpent) {
  KernelTimeAccount account(5ms, {}, account_opened);
  account.update(10ms, account_opened + 1s);
  account.update(30ms, account_opened + 2s);
  account.update(40ms, account_opened + 3s);
  EXPECT_THAT(account.take_spent_until(account_opened + 2s),
              testing::ElementsAre(testing::FieldsAre(account_opened + 1s, 10ms),
                                   testing::FieldsAre(account_opened + 2s, 20ms)));
}

TEST(KernelTimeAccount, FindsGetTheSameTimeHoweverRarelyItIsLookedFor) {
  for (const Duration interval : {4ms, 20ms}) {
    KernelTimeAccount account(1ms, {}, account_opened);
    Duration found{};
    for (Duration spent = interval; spent <= 100ms; spent += interval) {
      account.update(spent, account_opened + spent);
      found += account.take_for_find(interval, spent);
    }
    EXPECT_EQ(found, 100ms);
  }
}

TEST(KernelTimeAccount, LeavesOutTheTimeFromBeforeTheRecording) {
  KernelTimeAccount account(5ms, 7s, account_opened);
  EXPECT_EQ(account.update(7s + 10ms, account_opened), 10ms);
  EXPECT_EQ(sum_of(account.take_rest()), 10ms);
}

TEST(KernelTimeAccount, AHitThatComesLateGetsNoneOfTheTimeAfterIt) {
  KernelTimeAccount account(5ms, {}, account_opened);
  account.update(50ms, account_opened);
  EXPECT_EQ(account.update(20ms, account_opened), 0ms);
  EXPECT_EQ(account.take_for_find(20ms, 20ms), 20ms);
  EXPECT_EQ(sum_of(account.take_rest()), 30ms);
}

TEST(KernelTimeAccount, ReportsAllTimeOnceInWholePeriods) {
  constexpr Duration period = Duration(1s) / 199;
  std::mt19937 random(1);
  KernelTimeAccount account(period, {}, account_opened);
  Duration spent{};
  Duration reported{};
  Timestamp now = account_opened;
  for (int i = 0; i < 10'000; ++i, now += 25ms) {
    account.update(spent += static_cast<int>(random() % 3) * 10ms, now);
    const Duration taken =
        random() % 8 == 0
            ? account.take_for_find(4ms, spent - static_cast<int>(random() % 3) * 10ms)
            : sum_of(account.take_spent_until(now - 200ms));
    ASSERT_EQ(taken % period, 0ms);
    // The total moves in steps of 10 ms, so ticks may run a little ahead of it.
    ASSERT_LE(reported += taken, spent + 12ms);
  }
  EXPECT_LE(std::chrono::abs(reported + sum_of(account.take_rest()) - spent), period / 2);
}

TEST(KernelTimeAccount, SpreadsMissedTicksOverTheFindsThatFollow) {
  KernelTimeAccount account(1ms, {}, account_opened);
  Duration spent{};
  std::array<Duration, 2> of_line{};
  for (int round = 0; round < 1000; ++round) {
    spent += 8ms;  // Missed, always just before the first line.
    for (Duration& line : of_line) {
      for (int tick = 0; tick < 2; ++tick) {
        account.update(spent += 4ms, account_opened);
        line += account.take_for_find(4ms, spent);
      }
    }
  }
  EXPECT_NEAR(seconds_in(of_line[0] + of_line[1]), seconds_in(spent), 0.02);
  // All of it would give the first line two thirds.
  EXPECT_LT(seconds_in(of_line[0]) / seconds_in(spent), 0.56);
}

TEST(KernelTimeAccount, KnowsTheRecentShare) {
  KernelTimeAccount account(5ms, {}, account_opened);
  for (int i = 1; i <= 100; ++i) account.update(i * 10ms, account_opened + i * 40ms);
  EXPECT_NEAR(account.recent_share(account_opened + 4s), 0.25, 0.02);
  EXPECT_LT(account.recent_share(account_opened + 7s), 0.001);
}

}  // namespace
}  // namespace hotline
