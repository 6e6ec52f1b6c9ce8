#include "sampling/cpu_time/stolen_time.h"

#include <gtest/gtest.h>

namespace hotline {
namespace {

TEST(StolenTime, IsAShareOfTheTimeThatWasNotIdle) {
  const auto before = StolenTime::parse("cpu  100 0 50 9000 7 0 0 30 0 0\ncpu0 1 1 1 1 1 1 1 1\n");
  const auto after = StolenTime::parse("cpu  150 10 60 9900 70 2 3 55 0 0\ncpu0 2 2 2 2 2 2 2 2\n");
  EXPECT_DOUBLE_EQ(after.share_since(before), 0.25);
  EXPECT_EQ(after.share_since(after), 0);
  EXPECT_EQ(before.share_since(after), 0);
}

TEST(StolenTime, IsZeroWithoutItsColumn) {
  for (const std::string_view stat : {"", "cpu  1 2 3 4\n", "intr 1 2 3 4 5 6 7 8\n"}) {
    EXPECT_EQ(StolenTime::parse(stat).share_since({}), 0) << stat;
  }
}

TEST(StolenTime, ThisMachineHasBeenBusy) { EXPECT_GT(StolenTime::read().busy, 0); }

}  // namespace
}  // namespace hotline
