#include "sampling/interpreter/steady_path.h"

#include <ranges>

#include <gtest/gtest.h>

namespace hotline {
namespace {

using namespace std::chrono_literals;

class SteadyPathTest : public testing::Test {
 protected:
  // Outermost first. 215 is function 2 at instruction 5 of its line 1.
  using Read = std::vector<uint64_t>;

  // Adds these reads in turn until the path is steady. Returns how many that took, or `never`.
  int reads_until_steady(const std::vector<Read>& reads) {
    int count = 0;
    while (count < never && path.patience() == 0) add(reads[count++ % reads.size()]);
    return count;
  }

  void add(const Read& read) {
    std::vector<InterpreterFrame> frames;
    for (const uint64_t place : read | std::views::reverse) {
      frames.push_back({.code = place / 100, .instruction = place});
    }
    path.add_read(frames, now += 1ms, [](const InterpreterFrame& frame) {
      return static_cast<uint32_t>(frame.instruction / 10);
    });
  }

  static constexpr int never = 10'000;
  SteadyPath path;
  Timestamp now;
};

TEST_F(SteadyPathTest, TheInnermostFunctionMayMoveFromLineToLine) {
  EXPECT_EQ(reads_until_steady({{110, 210}, {110, 220}, {110, 230}}), 65);
}

TEST_F(SteadyPathTest, ACallerMayMoveWithinItsLine) {
  EXPECT_EQ(reads_until_steady({{110, 210}, {115, 210}}), 65);
}

TEST_F(SteadyPathTest, AThreadWithoutFramesIsSteady) { EXPECT_EQ(reads_until_steady({{}}), 64); }

TEST_F(SteadyPathTest, CallersThatTakeTurnsAreNot) {
  EXPECT_EQ(reads_until_steady({{110, 210}, {120, 210}}), never) << "one helper, two lines";
  EXPECT_EQ(reads_until_steady({{110, 210}, {110, 310}}), never) << "one line, two functions";
  EXPECT_EQ(reads_until_steady({{110, 210}, {120}}), never) << "a line that calls, one that works";
  EXPECT_EQ(reads_until_steady({{110, 210, 210}, {110, 210}}), never) << "a recursion";
  EXPECT_EQ(reads_until_steady({{110}, {}}), never) << "a callback";
}

TEST_F(SteadyPathTest, EachSurpriseMakesTheProofLongerUpToALimit) {
  for (const int reads : {0, 128, 512, 2048, 8192, 8192}) {
    EXPECT_EQ(reads_until_steady({{110, 210}}), reads + 65);
    add({120, 210});
    EXPECT_EQ(path.patience(), 0U);
    EXPECT_EQ(path.time_to_spare(now), Duration());
  }
}

TEST_F(SteadyPathTest, PatienceIsASmallShareOfTheStayOnThePath) {
  for (int read = 0; read <= 640; ++read) add({110, 210});
  EXPECT_EQ(path.patience(), 10U);
  EXPECT_EQ(path.time_to_spare(now), Duration(639ms) / 64);
}

}  // namespace
}  // namespace hotline
