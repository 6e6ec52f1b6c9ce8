// Made-up faults and scans. Addresses and sizes are in MiB.

#include "recorder/memory/page_ledger.h"

#include <random>

#include <gmock/gmock.h>

#include "base/memory_map.h"
#include "sampling/counters/fault_runs.h"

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

  // A fault, as the counters for huge pages see it.
  void fault(const std::string& name, uint64_t at, Duration time = std::chrono::microseconds(150)) {
    now_ += time;
    const Address address(at);
    const Address pc(std::hash<std::string>()(runs_one_loop ? "" : name));
    if (is_paused) gap_ = 1;
    if (!is_paused && ++faults_ % faults_between_boundary_faults == 0 &&
        (gap_ > 0 || is_near_huge_page_boundary(address))) {
      const Touch touch{Touch::Kind::BoundaryFault, address, std::exchange(gap_, 0), pc};
      samples_.push_back({now_, touch, line(std::string(markers::unplaced))});
    }
    if (is_paused || is_stalled || now_ < has_room_from_) return;
    has_room_from_ = now_ + std::chrono::milliseconds(2);
    samples_.push_back({now_, {Touch::Kind::AnyFault, address, 0, pc}, line(name)});
  }

  // Where it starts or ends within a huge page, it has small ones.
  void touch_huge_pages(const std::string& name, uint64_t from, uint64_t to) {
    const uint64_t huge = huge_page_bytes();
    for (uint64_t at = from * mebibyte; at < to * mebibyte;) {
      const bool is_huge = at % huge == 0 && at + huge <= to * mebibyte;
      fault(name, at, std::chrono::microseconds(is_huge ? 150 : 2));
      at += is_huge ? huge : page_size();
    }
  }

  // Small pages, as the spaced counter sees them and, unless it is paused, the one for runs.
  void fill(const std::string& name, double from, double to) {
    const Address pc(std::hash<std::string>()(runs_one_loop ? "" : name));
    const auto add_run = [&](const std::optional<FaultRuns::Run>& run) {
      if (!run) return;
      const Touch touch{Touch::Kind::FaultRun, run->pages.start, 0, pc, run->pages.size()};
      const auto place = std::ranges::upper_bound(samples_, run->began, {}, &TouchSample::time);
      samples_.insert(place, {run->began, touch, line(std::string(markers::unplaced))});
    };
    Sample sample;
    sample.registers.set(arch::program_counter, pc.value());
    FaultRuns runs;
    const Address end(static_cast<uint64_t>(to * mebibyte));
    for (Address at(static_cast<uint64_t>(from * mebibyte)); at < end; at += page_size()) {
      now_ += std::chrono::microseconds(2);
      if (++faults_ % SideSample::faults_between_spaced == 0) {
        samples_.push_back({now_, {Touch::Kind::SpacedFault, at, 0, pc}, line(name)});
      }
      if (is_paused || faults_ % faults_between_boundary_faults != 0) continue;
      add_run(runs.add({.event = {.time = now_, .what = sample}}, at));
      if (faults_ % 200 == 0) add_run(runs.take());
    }
    add_run(runs.take());
  }

  void wait(Duration time) { now_ += time; }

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
    ledger.update(pages_of(mappings), samples_, parent);
    ledger.keep_for_next_update(samples_, now_ += Duration(1));
    Sizes sizes;
    for (const LedgerEntry& entry : ledger.entries()) {
      sizes[entry.holder ? entry.holder.stack->frame->frame.name : "nobody"] +=
          1.0 * entry.chunk.bytes / mebibyte;
    }
    return sizes;
  }

  static auto about(const std::string& name, double size, double tolerance = 2) {
    return testing::Pair(name, testing::DoubleNear(size, tolerance));
  }

  PageLedger ledger;
  uint32_t first_offset = 0;   // Of the first resident page within its chunk.
  bool runs_one_loop = false;  // All lines fill their arrays with the same machine code.
  bool is_stalled = false;     // Hotline has no CPU, so the ring for stacks gets no room.
  bool is_paused = false;      // The counters for huge pages are off, as in a storm.

 private:
  StackTable stacks_;
  std::map<std::string, SharedFrame> frames_;
  std::shared_ptr<const ObservedThread> thread_ = std::make_shared<ObservedThread>();
  std::vector<TouchSample> samples_;
  Timestamp now_{std::chrono::hours(1)};
  Timestamp has_room_from_;
  uint64_t faults_ = 0;
  uint64_t gap_ = 0;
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

TEST_F(Ledger, LeavesASweepThatWasFreedNoRemnants) {
  touch_huge_pages("temporary", 101, 201);
  ASSERT_EQ(scan({{101, 201}}), (Sizes{{"temporary", 100}}));
  wait(std::chrono::milliseconds(20));
  fault("kept", 196 * mebibyte);
  EXPECT_THAT(scan({{193, 201}}), testing::ElementsAre(about("kept", 8, 0)));
}

TEST_F(Ledger, GivesASweepNotToTheLineThatHasWrittenItsHeader) {
  fault("reserves", 102 * mebibyte - page_size());
  is_stalled = true;
  touch_huge_pages("fills", 102, 202);
  is_stalled = false;
  touch_huge_pages("fills", 202, 302);
  EXPECT_THAT(scan({{102, 302}}), testing::Contains(about("fills", 200, 10)));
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

TEST_F(Ledger, TakesNoHolesBetweenRunsForScatteredFaultsThatReachIntoABuffer) {
  sample("read", {Touch::Kind::SystemCall});
  for (uint64_t at = 198; at >= 150; at -= 2) {
    sample("objects", {Touch::Kind::AnyFault, Address((at + 1) * mebibyte + mebibyte / 2)});
    fill("objects", static_cast<double>(at), static_cast<double>(at + 1));
  }
  EXPECT_THAT(scan({{150, 300}}), testing::ElementsAre(about("objects", 51), about("read", 99)));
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
