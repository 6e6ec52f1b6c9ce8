#include "runtimes/cpython/steady_callers.h"

#include <gtest/gtest.h>

namespace hotline {
namespace {

using namespace std::chrono_literals;

TEST(SteadyCallers, ALateReadCountsOnlyAfterOthersLikeIt) {
  SteadyCallers callers;
  const auto vouches = [&](uint64_t line, Duration sampled, Duration read) {
    const InterpreterStack python{.frames = {{.instruction = line}}, .delay = read - sampled};
    return callers.vouch_for({Timestamp(1s + sampled), 1, 1, Sample{.interpreter = python}});
  };
  EXPECT_TRUE(vouches(1, 0us, 100us));
  for (const auto sampled : {1ms, 2ms, 3ms, 4ms, 5ms}) EXPECT_FALSE(vouches(1, sampled, 6ms));
  EXPECT_FALSE(vouches(1, 7ms, 8ms));
  EXPECT_TRUE(vouches(1, 9ms, 10ms));
  EXPECT_FALSE(vouches(2, 11ms, 12ms));
}

}  // namespace
}  // namespace hotline
