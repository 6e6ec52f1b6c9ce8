#include "recorder/memory/page_ledger.h"

#include <random>

#include "tests/unit/recorder/made_up_faults.h"

namespace hotline {
namespace {

TEST_F(Ledger, SplitsOneMappingBetweenItsLines) {
  touch_small_pages("a", 100, 130);
  touch_small_pages("b", 130, 200);
  EXPECT_THAT(scan({{100, 200}}), testing::ElementsAre(about("a", 30), about("b", 70)));
  EXPECT_THAT(scan({{150, 200}}), testing::ElementsAre(about("b", 50, 0)));
}

TEST_F(Ledger, GivesFewFaultsOfHugePagesTheirWholeMapping) {
  touch_huge_pages("a", 100, 400);
  touch_small_pages("b", 400, 420);
  EXPECT_EQ(scan({{100, 400}, {400, 420}}), (Sizes{{"a", 300}, {"b", 20}}));
}

TEST_F(Ledger, SeesThatAnAddressWasFreedAndTouchedAgainBetweenTwoScans) {
  touch_huge_pages("temporary", 100, 300);
  touch_huge_pages("old", 300, 400);
  scan({{100, 400}});
  touch_huge_pages("new", 100, 300);
  EXPECT_THAT(scan({{100, 400}}),
              testing::ElementsAre(about("new", 200, 15), about("old", 100, 15)));
  touch_small_pages("temporary", 100, 400);
  touch_small_pages("last", 100, 400);
  EXPECT_EQ(scan({{100, 400}})["last"], 300);
}

TEST_F(Ledger, TellsApartTwoLinesThatTakeTurnsAtLessThanASpacedSample) {
  is_paused = true;
  for (double at = 698.5; at >= 100; at -= 1.5) {
    fill("large", at + 0.5, at + 1.5);
    fill("small", at, at + 0.5);
  }
  EXPECT_THAT(scan({{100, 700}}),
              testing::ElementsAre(about("large", 400, 6), about("small", 200, 6)));
}

TEST_F(Ledger, GivesASpacedSampleItsWholeSmallArray) {
  sample("array", {Touch::Kind::SpacedFault, Address(101 * mebibyte)});
  EXPECT_EQ(scan({{101, 113}}), (Sizes{{"array", 12}}));
}

TEST_F(Ledger, GivesAFewArraysWithoutSamplesToTheLineThatMakesTheirSize) {
  touch_small_pages("eights", 100, 108);
  touch_small_pages("eights", 110, 118);
  touch_small_pages("fours", 130, 134);
  touch_small_pages("sixteens", 140, 156);
  EXPECT_EQ(scan({{100, 108}, {110, 118}, {120, 128}, {130, 134}, {140, 156}, {160, 176}}),
            (Sizes{{"eights", 24}, {"fours", 4}, {"nobody", 16}, {"sixteens", 16}}));
}

TEST_F(Ledger, TakesNoArenasOfSmallPagesForASweep) {
  touch_small_pages("kept", 100, 300);
  scan({{100, 300}});
  for (uint64_t at = 290; at > 100; at -= 10) {
    for (uint64_t page = 0; page < 40; ++page) {
      fault("again", at * mebibyte + (page - 20) * page_size(), std::chrono::microseconds(2));
    }
  }
  EXPECT_EQ(scan({{100, 300}}), (Sizes{{"kept", 200}}));
}

TEST_F(Ledger, LetsSpacedSamplesReachAsFarAsTheDroppedOnesHave) {
  touch_small_pages("first", 100, 150);
  sample("second", {Touch::Kind::SpacedFault, Address(439 * mebibyte), 44});
  sample("read", {Touch::Kind::SystemCall});
  EXPECT_EQ(scan({{100, 200}, {400, 440}, {600, 800}}),
            (Sizes{{"first", 100}, {"read", 200}, {"second", 40}}));
}

TEST_F(Ledger, FollowsABlockThatGrowsByAFewHugePagesDuringAStorm) {
  sample("read", {Touch::Kind::SystemCall});
  for (uint64_t at = 100; at < 170; at += 10) touch_small_pages("append", at, at + 2);
  touch_small_pages("append", 580, 600);
  EXPECT_EQ(scan({{500, 600}}), (Sizes{{"append", 100}}));
}

TEST_F(Ledger, LetsNoFaultsAtBothEndsOfAHeapTakeWhatLiesBetween) {
  touch_small_pages("kept", 100, 300);
  scan({{100, 300}});
  for (const uint64_t at : {100, 299, 100, 299}) {
    sample("temporary", {Touch::Kind::AnyFault, Address(at * mebibyte), 99});
  }
  EXPECT_EQ(scan({{100, 300}})["kept"], 200);
}

TEST_F(Ledger, GivesABufferToTheSystemCallThatFilledIt) {
  sample("malloc", {Touch::Kind::AnyFault, Address(100 * mebibyte + 8192), 500});
  sample("read", {Touch::Kind::SystemCall});
  EXPECT_THAT(scan({{100, 200}}), testing::ElementsAre(about("malloc", 2, 1), about("read", 98)));
}

TEST_F(Ledger, GivesABufferToNoNeighbourAndWaitsForItsSystemCall) {
  touch_small_pages("neighbour", 80, 100);
  EXPECT_THAT(scan({{80, 200}}), testing::ElementsAre(about("neighbour", 21), about("nobody", 99)));
  sample("read", {Touch::Kind::SystemCall});
  scan({{80, 250}});
  EXPECT_THAT(scan({{80, 300}}), testing::ElementsAre(about("neighbour", 21), about("read", 199)));
}

TEST_F(Ledger, FollowsABlockThatReallocMoves) {
  touch_small_pages("append", 100, 200);
  scan({{100, 200}});
  touch_small_pages("append", 600, 620);
  EXPECT_EQ(scan({{500, 620}}), (Sizes{{"append", 120}}));
}

TEST_F(Ledger, TakesNoLargeBufferForASmallBlockThatHasMoved) {
  sample("read", {Touch::Kind::SystemCall});
  touch_small_pages("append", 100, 112);
  touch_small_pages("append", 700, 720);
  EXPECT_THAT(scan({{500, 720}}), testing::ElementsAre(about("append", 21), about("read", 199)));
}

TEST_F(Ledger, TakesNoBufferForABlockWhoseLowerHalfWasReturned) {
  touch_small_pages("returned", 300, 500);
  EXPECT_THAT(scan({{100, 300}, {400, 500}}),
              testing::ElementsAre(about("nobody", 200), about("returned", 100)));
}

TEST_F(Ledger, GivesAMovedBlockToNoEarlierSystemCall) {
  sample("read", {Touch::Kind::SystemCall});
  touch_small_pages("append", 100, 200);
  touch_small_pages("append", 600, 620);
  EXPECT_EQ(scan({{500, 620}, {700, 800}}), (Sizes{{"append", 120}, {"read", 100}}));
}

TEST_F(Ledger, GivesAHoleAmidOneLinesFaultsToNoEarlierSystemCall) {
  sample("read", {Touch::Kind::SystemCall});
  touch_small_pages("objects", 162, 200);
  touch_small_pages("objects", 100, 150);
  EXPECT_EQ(scan({{100, 150}, {150, 162}, {162, 200}, {200, 300}}),
            (Sizes{{"objects", 100}, {"read", 100}}));
}

TEST_F(Ledger, GivesABufferAmidOneLinesFaultsToTheSystemCallBetweenThem) {
  touch_small_pages("objects", 162, 200);
  sample("read", {Touch::Kind::SystemCall});
  touch_small_pages("objects", 100, 150);
  EXPECT_EQ(scan({{100, 150}, {150, 162}, {162, 200}}), (Sizes{{"objects", 88}, {"read", 12}}));
}

TEST_F(Ledger, FollowsAMovedBlockWhoseOwnLineWasLastSeenInTheKernel) {
  for (int i = 0; i < 3; ++i) sample("read", {Touch::Kind::SystemCall});
  touch_small_pages("append", 100, 200);
  touch_small_pages("append", 600, 620);
  sample("append", {Touch::Kind::SystemCall});
  EXPECT_EQ(scan({{500, 620}}), (Sizes{{"append", 120}}));
}

TEST_F(Ledger, GivesABufferToItsSystemCallThoughItsNeighbourHasFreedMuch) {
  touch_small_pages("earlier", 100, 200);
  touch_small_pages("earlier", 600, 620);
  sample("read", {Touch::Kind::SystemCall});
  EXPECT_THAT(scan({{500, 620}}), testing::ElementsAre(about("earlier", 21), about("read", 99)));
}

TEST_F(Ledger, GivesAMovedBlockToNoLaterLineThatIsBusyWithItsOwnFaults) {
  touch_small_pages("append", 100, 200);
  touch_small_pages("append", 600, 620);
  touch_small_pages("objects", 800, 840);
  sample("objects", {Touch::Kind::SystemCall});
  EXPECT_EQ(scan({{500, 620}, {800, 840}}), (Sizes{{"append", 120}, {"objects", 40}}));
}

TEST_F(Ledger, GivesABufferToNoCallFromBeforeItsHeaderOrWithinAFault) {
  sample("free", {Touch::Kind::SystemCall});
  sample("malloc", {Touch::Kind::AnyFault, Address(100 * mebibyte + 8192)});
  sample("read", {Touch::Kind::SystemCall});
  sample("fill", {Touch::Kind::AnyFault, Address(300 * mebibyte)});
  sample("fill", {Touch::Kind::SystemCall});
  EXPECT_THAT(scan({{100, 200}, {300, 302}}),
              testing::ElementsAre(about("fill", 2), about("malloc", 2, 1), about("read", 98)));
}

TEST_F(Ledger, TakesNoFaultOfTheBlockBelowForTheHeaderOfABuffer) {
  sample("malloc", {Touch::Kind::AnyFault, Address(100 * mebibyte + 8192)});
  for (int i = 0; i < 2; ++i) sample("read", {Touch::Kind::SystemCall});
  sample("fill", {Touch::Kind::AnyFault, Address(99 * mebibyte + 8192)});
  sample("realloc", {Touch::Kind::SystemCall});
  EXPECT_THAT(scan({{99, 100}, {100, 200}}), testing::Contains(about("read", 98)));
}

TEST_F(Ledger, FindsAHeaderWhosePageIsAMappingOfItsOwn) {
  for (int i = 0; i < 9; ++i) sample("write", {Touch::Kind::SystemCall});
  sample("malloc", {Touch::Kind::AnyFault, Address(100 * mebibyte - 4088)});
  sample("read", {Touch::Kind::SystemCall});
  EXPECT_THAT(scan({{99, 100}, {100, 200}}), testing::Contains(about("read", 100)));
}

TEST_F(Ledger, TakesNoFaultOfABlockThatHasGoneForOneInTheSameChunk) {
  sample("malloc", {Touch::Kind::AnyFault, Address(100 * mebibyte + 8192)});
  sample("read", {Touch::Kind::SystemCall});
  sample("fill", {Touch::Kind::AnyFault, Address(100 * mebibyte), 9});
  first_offset = 8192;
  EXPECT_THAT(scan({{100, 200}}), testing::ElementsAre(about("malloc", 2, 1), about("read", 98)));
}

TEST_F(Ledger, TakesNoPauseOfTheCounterForFaultsIfASystemCallFollowsTheHeader) {
  sample("malloc", {Touch::Kind::AnyFault, Address(100 * mebibyte + 8192)});
  sample("read", {Touch::Kind::SystemCall});
  sample("next", {Touch::Kind::AnyFault, Address(301 * mebibyte), 509});
  EXPECT_THAT(scan({{100, 200}, {301, 302}}), testing::Contains(about("read", 98)));
}

TEST_F(Ledger, FollowsAMovedBlockWhoseNewEndTheScanHasMissed) {
  touch_small_pages("append", 100, 200);
  scan({{100, 200}});
  sample("append", {Touch::Kind::AnyFault, Address(602 * mebibyte)});
  EXPECT_EQ(scan({{500, 600}}), (Sizes{{"append", 100}}));
}

TEST_F(Ledger, GivesAMovedBlockToNoSightingWithinALaterSweep) {
  touch_small_pages("append", 100, 200);
  touch_small_pages("append", 600, 620);
  sample("sweep", {Touch::Kind::AnyFault, Address(700 * mebibyte)});
  sample("unknown", {Touch::Kind::SystemCall});
  sample("sweep", {Touch::Kind::AnyFault, Address(702 * mebibyte)});
  EXPECT_EQ(scan({{500, 620}, {700, 704}}), (Sizes{{"append", 120}, {"sweep", 4}}));
}

TEST_F(Ledger, LetsNoHeaderAtTheStartOfAHugePageTakeItsBuffer) {
  sample("malloc", {Touch::Kind::AnyFault, Address(100 * mebibyte + 8), 820});
  sample("read", {Touch::Kind::SystemCall});
  sample("next", {Touch::Kind::AnyFault, Address(301 * mebibyte)});
  EXPECT_THAT(scan({{100, 300}, {301, 302}}), testing::Contains(about("read", 198)));
}

TEST_F(Ledger, FollowsABlockOfHugePagesThatMovesBeforeAnyScan) {
  touch_huge_pages("append", 100, 400);
  touch_small_pages("append", 800, 820);
  EXPECT_EQ(scan({{500, 820}}), (Sizes{{"append", 320}}));
}

// A target can fault anywhere, and in any order.
TEST_F(Ledger, AccountsForAllMemoryWhateverTheSamples) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const uint64_t start = round % 2 == 0 ? 0 : 100 * mebibyte;
    const uint64_t pages = uint64_t{16} << (round % 9);
    for (int i = 0; i < 100; ++i) {
      Touch touch{static_cast<Touch::Kind>(random() % 5),
                  Address(start + random() % pages * page_size()), random() % 8 / 7,
                  Address(random() % 2 * 1000), random() % pages * page_size()};
      sample(std::to_string(random() % 3), touch);
    }
    double total = 0;
    for (const auto& [name, size] : scan({{0, 3}, {100, 103}, {103, 120}})) total += size;
    ASSERT_EQ(total, 23);
  }
}

TEST_F(Ledger, NamesNobodyWithoutEvidence) {
  ledger.start_with(pages_of({{100, 200}}), line("before"));
  touch_small_pages("elsewhere", 300, 310);
  sample("read", {Touch::Kind::SystemCall});
  sample("write", {Touch::Kind::SystemCall});
  EXPECT_EQ(scan({{100, 250}, {300, 310}}),
            (Sizes{{"before", 100}, {"elsewhere", 10}, {"nobody", 50}}));
}

TEST_F(Ledger, GivesWhatAChildHasNotTouchedToItsParentsLine) {
  PageLedger parent;
  parent.start_with(pages_of({{100, 200}}), line("parent"));
  touch_small_pages("child", 100, 120);
  EXPECT_EQ(scan({{100, 120}, {150, 200}}, &parent), (Sizes{{"child", 20}, {"parent", 50}}));
}

}  // namespace
}  // namespace hotline
