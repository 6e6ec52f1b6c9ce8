// Arrays in huge pages.

#include "tests/unit/recorder/made_up_faults.h"

namespace hotline {
namespace {

TEST_F(Ledger, TakesNothingFromTheArraysOnBothSidesOfASweep) {
  touch_huge_pages("above", 301, 401);
  touch_huge_pages("temporary", 201, 301);
  touch_huge_pages("below", 101, 201);
  scan({{101, 401}});
  touch_huge_pages("new", 201, 301);
  EXPECT_THAT(scan({{101, 401}}),
              testing::ElementsAre(about("above", 100), about("below", 100), about("new", 100)));
}

TEST_F(Ledger, FollowsASweepThroughAStallAndAScan) {
  touch_huge_pages("temporary", 201, 401);
  scan({{201, 401}});
  touch_huge_pages("new", 101, 150);
  is_stalled = true;
  touch_huge_pages("new", 150, 350);
  scan({{101, 350}});
  touch_huge_pages("new", 350, 401);
  EXPECT_EQ(scan({{101, 401}}), (Sizes{{"new", 300}}));
}

TEST_F(Ledger, GivesASweepWithoutSamplesToNoEarlierLineAndNoSystemCall) {
  touch_huge_pages("temporary", 200, 400);
  scan({{200, 400}});
  wait(std::chrono::milliseconds(20));
  is_stalled = true;
  touch_huge_pages("new", 100, 400);
  sample("read", {Touch::Kind::SystemCall});
  EXPECT_EQ(scan({{100, 400}}), (Sizes{{"[unplaced]", 300}}));
}

TEST_F(Ledger, LeavesTheBufferBesideASweepToItsSystemCall) {
  touch_huge_pages("fill", 301, 401);
  sample("read", {Touch::Kind::SystemCall});
  EXPECT_THAT(scan({{101, 401}}), testing::ElementsAre(about("fill", 101), about("read", 199)));
}

TEST_F(Ledger, EndsASweepWhereOtherCodeGoesOnAfterAPause) {
  is_stalled = true;
  touch_huge_pages("front", 100, 200);
  wait(std::chrono::milliseconds(10));
  is_stalled = false;
  touch_huge_pages("back", 200, 300);
  EXPECT_THAT(scan({{100, 300}}),
              testing::ElementsAre(about("[unplaced]", 100, 10), about("back", 100, 10)));
}

TEST_F(Ledger, GivesASweepWhatChanceHasHiddenOfItAmidOtherFaults) {
  for (const uint64_t at : {128, 132, 138, 152, 160, 170, 182, 192, 198}) {
    sample(std::string(markers::unplaced), {Touch::Kind::BoundaryFault, Address(at * mebibyte)});
    sample("objects", {Touch::Kind::AnyFault, Address(at * mebibyte)});
  }
  EXPECT_EQ(scan({{100, 200}}), (Sizes{{"objects", 100}}));
}

TEST_F(Ledger, TakesNoSpacedSamplesNearBoundariesForASweep) {
  touch_small_pages("old", 100, 200);
  scan({{100, 200}});
  wait(std::chrono::milliseconds(20));
  sample(std::string(markers::unplaced),
         {Touch::Kind::BoundaryFault, Address(160 * mebibyte + 24'000)});
  for (const uint64_t at : {142, 132}) {
    sample("holes", {Touch::Kind::SpacedFault, Address(at * mebibyte - 24'000)});
  }
  EXPECT_GT(scan({{100, 200}})["old"], 85);
}

TEST_F(Ledger, FollowsASweepThroughItsPauses) {
  touch_huge_pages("array", 100, 200);
  is_stalled = true;
  for (uint64_t at = 200; at < 300; at += 2)
    fault("array", at * mebibyte, std::chrono::milliseconds(4));
  EXPECT_EQ(scan({{100, 300}}), (Sizes{{"array", 200}}));
}

TEST_F(Ledger, GivesASweepWhatItHasFilledWhileTheCountersWerePaused) {
  touch_small_pages("objects", 500, 520);
  is_paused = true;
  touch_huge_pages("array", 100, 140);
  is_paused = false;
  touch_huge_pages("array", 140, 300);
  EXPECT_EQ(scan({{100, 300}, {500, 520}}), (Sizes{{"array", 200}, {"objects", 20}}));
}

TEST_F(Ledger, FollowsSweepsThatGoDownOrSideBySideOrByColumns) {
  touch_huge_pages("temporary", 100, 900);
  scan({{100, 900}});
  for (uint64_t at = 300; at > 100; at -= 2) fault("down", at * mebibyte - 8);
  for (uint64_t at = 300; at < 400; at += 2) {
    for (const uint64_t array : {0, 100, 200}) fault("three", (at + array) * mebibyte);
  }
  for (uint64_t at = 600; at < 900; at += 2) fault("columns", at * mebibyte + 5000 + at % 7 * 4096);
  EXPECT_THAT(scan({{100, 900}}),
              testing::IsSupersetOf(
                  {about("columns", 300, 10), about("down", 200, 10), about("three", 300, 10)}));
}

// Each takes less time than lies between two samples, and has fewer huge pages than lie between two
// boundary faults. Linux puts each below the last.
TEST_F(Ledger, TellsApartTwoLinesThatTakeTurnsAtSmallArrays) {
  for (uint64_t at = 881; at > 100; at -= 20) {
    touch_huge_pages("large", at + 8, at + 20);
    touch_huge_pages("small", at, at + 8);
  }
  EXPECT_THAT(scan({{101, 901}}),
              testing::ElementsAre(about("large", 480, 20), about("small", 320, 20)));
}

TEST_F(Ledger, GivesASmallArrayToNoLineIfSeveralRunItsCode) {
  runs_one_loop = true;
  touch_huge_pages("before", 301, 401);
  is_stalled = true;
  touch_huge_pages("unseen", 201, 213);
  is_stalled = false;
  touch_huge_pages("after", 51, 151);
  EXPECT_THAT(scan({{51, 151}, {201, 213}, {301, 401}}),
              testing::Contains(about("[unplaced]", 12)));
}

TEST_F(Ledger, GivesALargeArrayToNoLineThatRunsItsCodeOnSmallOnes) {
  runs_one_loop = true;
  touch_huge_pages("small", 201, 205);
  is_stalled = true;
  touch_huge_pages("unseen", 101, 151);
  EXPECT_THAT(scan({{101, 151}, {201, 205}}), testing::Contains(about("[unplaced]", 50)));
}

// memcpy() fills an array from the top, and Linux puts the next one right below.
TEST_F(Ledger, GivesASweepNotToOtherCodeThatGoesOnInItsLastHugePage) {
  const auto copy = [&](uint32_t from, double to) {
    for (const Address page : pages_in_order(from, to, /*has_huge_pages=*/true)) {
      const bool is_huge = page.value() % huge_page_bytes() == 0 &&
                           page.value() + huge_page_bytes() <= from * mebibyte;
      const uint64_t top = page.value() + (is_huge ? huge_page_bytes() : page_size());
      fault("copy", top - 8, std::chrono::microseconds(is_huge ? 150 : 2));
    }
  };
  copy(351, 301);
  is_stalled = true;
  copy(125, 101.5);
  is_stalled = false;
  fault("next", 101 * mebibyte);
  EXPECT_THAT(scan({{101, 125}, {301, 351}}), testing::Contains(about("copy", 74, 3)));
}

TEST_F(Ledger, LeavesASweepThatWasFreedNoRemnants) {
  touch_huge_pages("temporary", 101, 201);
  ASSERT_EQ(scan({{101, 201}}), (Sizes{{"temporary", 100}}));
  wait(std::chrono::milliseconds(20));
  fault("kept", 196 * mebibyte);
  EXPECT_THAT(scan({{193, 201}}), testing::ElementsAre(about("kept", 8, 0)));
}

TEST_F(Ledger, SeesAHugePageWhereATemporaryHasJustHadSmallOnes) {
  const auto fault_at = [&](const std::string& name, uint64_t address, uint64_t pc) {
    sample(name, {Touch::Kind::AnyFault, Address(address), 0, Address(pc)});
  };
  fault_at("temporary", 105 * mebibyte, 0x1000);
  fault_at("kept", 102 * mebibyte - page_size(), 0x2000);
  fault_at("kept", 104 * mebibyte, 0x2000);
  EXPECT_EQ(scan({{102, 106}}), (Sizes{{"kept", 4}}));
}

TEST_F(Ledger, GivesTheLastHugePagesOfASweepNotToTheLineThatGoesOnInSmallOnes) {
  for (const uint64_t at : {100, 102}) {
    sample("array", {Touch::Kind::AnyFault, Address(at * mebibyte)});
  }
  for (const uint64_t page : {1, 6, 200}) {
    sample("next", {Touch::Kind::AnyFault, Address(112 * mebibyte + page * page_size())});
  }
  EXPECT_EQ(scan({{100, 113}}), (Sizes{{"array", 12}, {"next", 1}}));
}

TEST_F(Ledger, LetsNoNeighbourThatHasTakenTheEndOfASweepHaveItAllAtTheNextScan) {
  const std::string unplaced(markers::unplaced);
  for (const uint64_t at : {102 * mebibyte - page_size(), 110 * mebibyte, 120 * mebibyte}) {
    sample(unplaced, {Touch::Kind::BoundaryFault, Address(at)});
  }
  fill("neighbour", 99, 102);
  ASSERT_NEAR(scan({{99, 122}})["neighbour"], 3, 0.5);
  EXPECT_NEAR(scan({{99, 122}})["neighbour"], 3, 0.5);
}

TEST_F(Ledger, GivesASweepNotToTheLineThatHasWrittenItsHeader) {
  fault("reserves", 102 * mebibyte - page_size());
  is_stalled = true;
  touch_huge_pages("fills", 102, 202);
  is_stalled = false;
  touch_huge_pages("fills", 202, 302);
  EXPECT_THAT(scan({{102, 302}}), testing::Contains(about("fills", 200, 10)));
}

}  // namespace
}  // namespace hotline
