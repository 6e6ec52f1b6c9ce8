// Made-up faults and scans. Addresses and sizes are in MiB.

#include "recorder/memory/page_ledger.h"

#include <gmock/gmock.h>

#include "base/memory_map.h"

namespace hotline {
namespace {

class Ledger : public testing::Test {
 protected:
  using Sizes = std::map<std::string, double>;
  using Mappings = std::vector<std::pair<uint64_t, uint64_t>>;  // Each is resident from and to.
  static constexpr uint64_t mebibyte = 1 << 20;

  void SetUp() override {
    if (page_size() != 4096) GTEST_SKIP() << "the sizes are those of 4 KiB pages";
  }

  Holder line(const std::string& name) {
    SharedFrame& frame = frames_[name];
    if (!frame) frame = named_marker(name);
    return {thread_, stacks_.extend(nullptr, frame)};
  }

  void sample(const std::string& name, Touch touch) {
    samples_.push_back({now_ += std::chrono::milliseconds(2), touch, line(name)});
  }

  void touch_small_pages(const std::string& name, uint64_t from, uint64_t to) {
    const uint64_t step = SideSample::faults_between_spaced * page_size();
    for (uint64_t at = from * mebibyte + step / 2; at < to * mebibyte; at += step) {
      sample(name, {.kind = Touch::Kind::SpacedFault, .address = Address(at)});
    }
  }

  // One fault in ten is sampled.
  void touch_huge_pages(const std::string& name, uint64_t from, uint64_t to) {
    for (uint64_t at = from + 14; at < to; at += 20) {
      sample(name, {Touch::Kind::AnyFault, true, Address(at * mebibyte), 9});
    }
  }

  ResidentPages pages_of(const Mappings& mappings) const {
    constexpr uint32_t chunk = ResidentPages::chunk_bytes;
    ResidentPages pages;
    for (uint32_t i = 0; i < mappings.size(); ++i) {
      for (uint64_t at = mappings[i].first * mebibyte; at < mappings[i].second * mebibyte;
           at += chunk) {
        pages.chunks.push_back({at / chunk, chunk, i});
      }
    }
    pages.chunks.front().offset = first_offset;
    return pages;
  }

  Sizes scan(const Mappings& mappings, const PageLedger* parent = nullptr) {
    ledger.update(pages_of(mappings), std::exchange(samples_, {}), parent);
    Sizes sizes;
    for (const auto& [chunk, holder, age, had_no_fault] : ledger.entries()) {
      sizes[holder ? holder.stack->frame->frame.name : "nobody"] += 1.0 * chunk.bytes / mebibyte;
    }
    return sizes;
  }

  static auto about(const std::string& name, double size, double tolerance = 2) {
    return testing::Pair(name, testing::DoubleNear(size, tolerance));
  }

  PageLedger ledger;
  uint32_t first_offset = 0;  // Of the first resident page within its chunk.

 private:
  StackTable stacks_;
  std::map<std::string, SharedFrame> frames_;
  std::shared_ptr<const ObservedThread> thread_ = std::make_shared<ObservedThread>();
  std::vector<TouchSample> samples_;
  Timestamp now_;
};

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

TEST_F(Ledger, TakesNothingFromAnArrayThatEndsInTheChunkWhereTheNextBegins) {
  touch_huge_pages("old", 100, 200);
  scan({{100, 201}});
  for (uint64_t at = 200; at < 300; at += 20) {
    sample("new", {Touch::Kind::AnyFault, true, Address(at * mebibyte), at > 200 ? 9U : 0U});
  }
  EXPECT_THAT(scan({{100, 300}}), testing::ElementsAre(about("new", 100), about("old", 100)));
}

TEST_F(Ledger, FollowsAnArrayFromItsSmallPagesIntoItsHugeOnesAndBack) {
  touch_huge_pages("temporary", 100, 300);
  scan({{100, 300}});
  sample("new", {Touch::Kind::AnyFault, true, Address(101 * mebibyte)});
  sample("new", {Touch::Kind::AnyFault, true, Address(180 * mebibyte), 256 + 39 - 1});
  sample("new", {Touch::Kind::AnyFault, true, Address(259 * mebibyte), 39 + 256 - 1});
  EXPECT_GE(scan({{100, 300}})["new"], 158);
}

TEST_F(Ledger, LetsNoFaultsAtBothEndsOfAHeapTakeWhatLiesBetween) {
  touch_small_pages("kept", 100, 300);
  scan({{100, 300}});
  for (const uint64_t at : {100, 299, 100, 299}) {
    sample("temporary", {Touch::Kind::AnyFault, true, Address(at * mebibyte), 99});
  }
  EXPECT_EQ(scan({{100, 300}})["kept"], 200);
}

TEST_F(Ledger, GivesABufferToTheSystemCallThatFilledIt) {
  sample("malloc", {Touch::Kind::AnyFault, true, Address(100 * mebibyte + 8192), 500});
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

TEST_F(Ledger, GivesAMovedBlockToNoEarlierSystemCall) {
  sample("read", {Touch::Kind::SystemCall});
  touch_small_pages("append", 100, 200);
  touch_small_pages("append", 600, 620);
  EXPECT_EQ(scan({{500, 620}, {700, 800}}), (Sizes{{"append", 120}, {"read", 100}}));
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

TEST_F(Ledger, GivesABufferToNoCallFromBeforeItsHeaderOrWithinAFault) {
  sample("free", {Touch::Kind::SystemCall});
  sample("malloc", {Touch::Kind::AnyFault, false, Address(100 * mebibyte + 8192)});
  sample("read", {Touch::Kind::SystemCall});
  sample("fill", {Touch::Kind::AnyFault, false, Address(300 * mebibyte)});
  sample("fill", {Touch::Kind::SystemCall});
  EXPECT_THAT(scan({{100, 200}, {300, 302}}),
              testing::ElementsAre(about("fill", 2), about("malloc", 2, 1), about("read", 98)));
}

TEST_F(Ledger, TakesNoFaultOfTheBlockBelowForTheHeaderOfABuffer) {
  sample("malloc", {Touch::Kind::AnyFault, false, Address(100 * mebibyte + 8192)});
  for (int i = 0; i < 2; ++i) sample("read", {Touch::Kind::SystemCall});
  sample("fill", {Touch::Kind::AnyFault, false, Address(99 * mebibyte + 8192)});
  sample("realloc", {Touch::Kind::SystemCall});
  EXPECT_THAT(scan({{99, 100}, {100, 200}}), testing::Contains(about("read", 98)));
}

TEST_F(Ledger, FindsAHeaderWhosePageIsAMappingOfItsOwn) {
  for (int i = 0; i < 9; ++i) sample("write", {Touch::Kind::SystemCall});
  sample("malloc", {Touch::Kind::AnyFault, false, Address(100 * mebibyte - 4088)});
  sample("read", {Touch::Kind::SystemCall});
  EXPECT_THAT(scan({{99, 100}, {100, 200}}), testing::Contains(about("read", 100)));
}

TEST_F(Ledger, TakesNoFaultOfABlockThatHasGoneForOneInTheSameChunk) {
  sample("malloc", {Touch::Kind::AnyFault, false, Address(100 * mebibyte + 8192)});
  sample("read", {Touch::Kind::SystemCall});
  sample("fill", {Touch::Kind::AnyFault, true, Address(100 * mebibyte), 9});
  first_offset = 8192;
  EXPECT_THAT(scan({{100, 200}}), testing::ElementsAre(about("malloc", 2, 1), about("read", 98)));
}

TEST_F(Ledger, TakesNoPauseOfTheCounterForFaultsIfASystemCallFollowsTheHeader) {
  sample("malloc", {Touch::Kind::AnyFault, false, Address(100 * mebibyte + 8192)});
  sample("read", {Touch::Kind::SystemCall});
  sample("next", {Touch::Kind::AnyFault, false, Address(301 * mebibyte), 509});
  EXPECT_THAT(scan({{100, 200}, {301, 302}}), testing::Contains(about("read", 98)));
}

TEST_F(Ledger, FollowsAMovedBlockWhoseNewEndTheScanHasMissed) {
  touch_small_pages("append", 100, 200);
  scan({{100, 200}});
  sample("append", {Touch::Kind::AnyFault, false, Address(602 * mebibyte)});
  EXPECT_EQ(scan({{500, 600}}), (Sizes{{"append", 100}}));
}

TEST_F(Ledger, GivesAMovedBlockToNoSightingWithinALaterSweep) {
  touch_small_pages("append", 100, 200);
  touch_small_pages("append", 600, 620);
  sample("sweep", {Touch::Kind::AnyFault, false, Address(700 * mebibyte)});
  sample("unknown", {Touch::Kind::SystemCall});
  sample("sweep", {Touch::Kind::AnyFault, false, Address(702 * mebibyte)});
  EXPECT_EQ(scan({{500, 620}, {700, 704}}), (Sizes{{"append", 120}, {"sweep", 4}}));
}

TEST_F(Ledger, LetsNoHeaderAtTheStartOfAHugePageTakeItsBuffer) {
  sample("malloc", {Touch::Kind::AnyFault, true, Address(100 * mebibyte + 8), 820});
  sample("read", {Touch::Kind::SystemCall});
  sample("next", {Touch::Kind::AnyFault, false, Address(301 * mebibyte)});
  EXPECT_THAT(scan({{100, 300}, {301, 302}}), testing::Contains(about("read", 198)));
}

TEST_F(Ledger, FollowsASweepWhoseThreadChangesItsCpuDuringAScan) {
  sample("array", {Touch::Kind::AnyFault, true, Address(101 * mebibyte), 218});
  sample("array", {Touch::Kind::AnyFault, false, Address(136 * mebibyte)});
  EXPECT_EQ(scan({{101, 136}}), (Sizes{{"array", 35}}));
  sample("next", {Touch::Kind::AnyFault, true, Address(201 * mebibyte), 218});
  sample("next", {Touch::Kind::AnyFault, false, Address(236 * mebibyte)});
  EXPECT_EQ(scan({{201, 238}}), (Sizes{{"next", 37}}));
}

TEST_F(Ledger, LetsASweepGoOnForTheFaultsThatWereDroppedAfterIt) {
  touch_huge_pages("temporary", 100, 300);
  scan({{100, 300}});
  touch_huge_pages("new", 100, 220);
  sample("next", {Touch::Kind::AnyFault, true, Address(501 * mebibyte), 52});
  EXPECT_EQ(scan({{100, 300}, {500, 502}})["new"], 300 - 100);
}

TEST_F(Ledger, GivesHugePagesBetweenTwoSamplesToTheArrayThatTheFirstBegan) {
  sample("array", {Touch::Kind::AnyFault, true, Address(101 * mebibyte)});
  sample("next", {Touch::Kind::AnyFault, true, Address(301 * mebibyte), 300});
  sample("last", {Touch::Kind::AnyFault, true, Address(501 * mebibyte), 3});
  EXPECT_THAT(scan({{101, 160}, {301, 360}, {501, 502}}),
              testing::ElementsAre(about("array", 59), about("last", 1), about("next", 2, 1),
                                   about("nobody", 57)));
}

TEST_F(Ledger, FollowsABlockOfHugePagesThatMovesBeforeAnyScan) {
  touch_huge_pages("append", 100, 400);
  touch_small_pages("append", 800, 820);
  EXPECT_EQ(scan({{500, 820}}), (Sizes{{"append", 320}}));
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
