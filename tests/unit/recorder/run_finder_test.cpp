// Arrays whose small pages are followed one by one.

#include "tests/unit/recorder/made_up_faults.h"

namespace hotline {
namespace {

struct Turn {
  double temporary = 0;
  double kept = 0;
  bool runs_one_loop = false;
};
class LedgerWithTurns : public Ledger, public testing::WithParamInterface<Turn> {};

TEST_P(LedgerWithTurns, GivesNothingToATemporaryWhosePlaceAKeptArrayTakes) {
  const Turn turn = GetParam();
  runs_one_loop = turn.runs_one_loop;
  double top = 400;
  Sizes sizes;
  for (uint64_t bottom = 390; bottom >= 100; bottom -= 10) {
    for (; top > static_cast<double>(bottom); top -= turn.kept) {
      fill("temporary", top - turn.temporary, top);
      fill("kept", top - turn.kept, top);
    }
    sizes = scan({{bottom, 400}});
  }
  EXPECT_NEAR(sizes["kept"], 300, 6);
  EXPECT_LT(sizes["temporary"], 2);
}

INSTANTIATE_TEST_SUITE_P(Sizes, LedgerWithTurns,
                         testing::Values(Turn{8, 1}, Turn{2, 0.25}, Turn{0.5, 0.5}, Turn{1, 2.5},
                                         Turn{3, 1, true}, Turn{0.5, 0.5, true}));

TEST_F(Ledger, KnowsTheRunsOfALineThatSeldomHasASample) {
  Sizes sizes;
  for (uint64_t bottom = 399; bottom >= 300; --bottom) {
    const auto low = static_cast<double>(bottom);
    wait(std::chrono::milliseconds(100));
    fill("temporary", low - 7, low + 1);
    fill("large", low + 0.25, low + 1);
    fill("small", low, low + 0.25);
    sizes = scan({{bottom, 400}});
  }
  EXPECT_NEAR(sizes["large"], 75, 4);
  EXPECT_NEAR(sizes["small"], 25, 4);
}

TEST_F(Ledger, LetsASpacedSampleTakeARunThatWasFreedLongBefore) {
  fill("old", 100, 140);
  scan({{100, 140}});
  wait(std::chrono::milliseconds(30));
  is_paused = true;
  fill("new", 100, 140);
  EXPECT_NEAR(scan({{100, 140}})["new"], 40, 1);
}

TEST_F(Ledger, TakesNoHolesBetweenRunsForScatteredFaultsThatReachIntoABuffer) {
  sample("read", {Touch::Kind::SystemCall});
  for (uint64_t at = 198; at >= 150; at -= 2) {
    sample("objects", {Touch::Kind::AnyFault, Address((at + 1) * mebibyte + mebibyte / 2)});
    fill("objects", static_cast<double>(at), static_cast<double>(at + 1));
  }
  EXPECT_THAT(scan({{150, 300}}), testing::ElementsAre(about("objects", 51), about("read", 99)));
}

TEST_F(Ledger, GivesNothingToATemporaryWhosePlaceAnArrayOfAFewHugePagesTakes) {
  for (const bool is_one_loop : {false, true}) {
    runs_one_loop = is_one_loop;
    // No array starts or ends at a boundary.
    for (double top = 399.875; top > 100; top -= 6.25) {
      fill("temporary", top - 3, top);
      fill("kept", top - 6.25, top, /*has_huge_pages=*/true);
    }
    EXPECT_NEAR(scan({{100, 400}})["kept"], 300, 6) << is_one_loop;
  }
}

TEST_F(Ledger, JoinsTheEndsOfAnArrayThatIsFilledDownwards) {
  for (double top = 399.875; top > 100; top -= 6.25) {
    fill("temporary", top - 3, top);
    fill("copy", top, top - 6.25, /*has_huge_pages=*/true);
  }
  EXPECT_NEAR(scan({{100, 400}})["copy"], 300, 6);
}

TEST_F(Ledger, TellsAKeptArrayFromTheTemporaryThatTheSameLoopGoesOnTo) {
  runs_one_loop = true;
  for (double top = 300; top > 200; top -= 0.5) {
    fill("kept", top, top - 0.5);
    fill("temporary", top - 0.5, top - 4);
  }
  EXPECT_NEAR(scan({{200, 300}})["kept"], 100, 6);
}

TEST_F(Ledger, GivesTheHugePagesOfAnArrayToNoNeighbourThatTheSameLoopFills) {
  runs_one_loop = true;
  const auto sample_at = [&](const std::string& name, double at) {
    fault(name, static_cast<uint64_t>(at * mebibyte), std::chrono::milliseconds(2));
  };
  fill("below", 100.25, 100.75);
  sample_at("below", 100.5);
  fill("array", 100.75, 116.25, /*has_huge_pages=*/true);
  sample_at("array", 116.125);
  EXPECT_NEAR(scan({{101, 116}})["array"], 15, 1.5);
}

TEST_F(Ledger, LetsARunGoOnInTheHugePagesThatEndItsArray) {
  fill("temporary", 105, 106);
  fill("temporary", 105, 106);
  fill("temporary", 105, 106);
  fault("temporary", 105 * mebibyte + mebibyte / 2);
  fill("kept", 100.125, 106, /*has_huge_pages=*/true);
  fault("kept", 101 * mebibyte, std::chrono::milliseconds(2));
  EXPECT_GE(scan({{100, 106}})["kept"], 5);
}

TEST_F(Ledger, TakesNoReplacedPartOfATemporaryForAnExampleOfItsSize) {
  runs_one_loop = true;
  fill("kept", 200, 206.25);
  wait(std::chrono::milliseconds(5));
  fill("temporary", 100, 120.125);
  fill("unsampled", 113.875, 120.125, /*has_huge_pages=*/true);
  fill("later", 203, 204);  // So the first example is a temporary too.
  EXPECT_NEAR(scan({{100, 120}})["kept"], 6, 0.5);
}

TEST_F(Ledger, GivesARunToTheOnlyMakerOfItsSizeThoughOthersRunItsCodeMeanwhile) {
  runs_one_loop = true;
  fill("kept", 200, 206.25);
  wait(std::chrono::milliseconds(100));
  fill("other", 150, 153);
  fill("unsampled", 113.875, 120.125, /*has_huge_pages=*/true);
  EXPECT_EQ(scan({{114, 120}}), (Sizes{{"kept", 6}}));
}

TEST_F(Ledger, LetsASweepGoOnThroughTheHugePagesOfARunThatItHasReplaced) {
  fill("temporary", 100.5, 115.75, /*has_huge_pages=*/true);
  for (const uint64_t at : {98, 100, 102, 104}) {
    sample("kept", {Touch::Kind::AnyFault, Address(at * mebibyte)});
  }
  EXPECT_EQ(scan({{98, 114}}), (Sizes{{"kept", 16}}));
}

TEST_F(Ledger, LetsNoSweepLeadBackAcrossTheArrayThatItBeginsIn) {
  fill("kept", 100.5, 110.5, /*has_huge_pages=*/true);
  fault("kept", 101 * mebibyte);
  sample(std::string(markers::unplaced),
         {Touch::Kind::BoundaryFault, Address(110 * mebibyte + page_size())});
  wait(std::chrono::milliseconds(1));
  for (const uint64_t top : {100, 98, 96}) {
    sample("temporary", {Touch::Kind::AnyFault, Address(top * mebibyte - 1)});
  }
  EXPECT_EQ(scan({{101, 110}}), (Sizes{{"kept", 9}}));
}

TEST_F(Ledger, TakesNoAlignedBlocksOfSmallPagesForTheEndsOfOneArray) {
  fill("old", 100, 200);
  scan({{100, 200}});
  for (double at = 100; at < 200; at += 10) fill("new", at, at + 2);
  EXPECT_THAT(scan({{100, 200}}), testing::ElementsAre(about("new", 20), about("old", 80)));
}

TEST_F(Ledger, GivesARunWhoseSamplesLackTheirCallersToALikeOneThatHasThem) {
  runs_one_loop = true;
  for (double top = 200; top > 100; top -= 10) {
    fill("known", top - 5, top);
    fill(std::string(markers::unknown_python_caller), top - 10, top - 5);
  }
  EXPECT_NEAR(scan({{100, 200}})["known"], 100, 1);
}

}  // namespace
}  // namespace hotline
