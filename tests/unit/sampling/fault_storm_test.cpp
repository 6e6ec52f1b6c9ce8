#include "sampling/counters/fault_storm.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include <gmock/gmock.h>

#include "access/direct_access.h"
#include "base/memory_map.h"
#include "sampling/counters/side_counters.h"
#include "sampling/huge_pages.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

class FaultStormTest : public testing::Test {
 protected:
  // A millisecond with so many faults. Those in a system call give no spaced samples.
  void pass(uint64_t faults, bool are_sampled = true) {
    for (uint64_t i = 0; are_sampled && i < faults; ++i) {
      if (++own_faults % SideSample::faults_between_spaced == 0) storm.add_spaced_sample({7, 7});
    }
    all_faults += faults;
    now += 1ms;
    if (storm.watched()) {
      storm.add_count({now, all_faults, all_faults + faults_of_others,
                       all_faults + faults_of_others + pages_in_huge_pages - returned_pages});
    }
  }

  void rage(uint64_t faults_in_a_millisecond) {
    for (int i = 0; i < 50; ++i) pass(faults_in_a_millisecond);
    ASSERT_TRUE(storm.is_raging());
  }

  // Returns in how many of the turns the storm has seen growth amid temporaries.
  int take_turns(int turns, uint64_t temporary_pages, uint64_t kept_pages) {
    int seen = 0;
    for (int turn = 0; turn < turns; ++turn) {
      for (uint64_t page = 0; page < temporary_pages + kept_pages; page += 100) pass(100);
      returned_pages += temporary_pages;
      seen += storm.grows_amid_temporaries() ? 1 : 0;
    }
    return seen;
  }

  FaultStorm storm;
  uint64_t own_faults = 0;
  uint64_t all_faults = 0;
  uint64_t faults_of_others = 0;  // Threads of the same process.
  uint64_t pages_in_huge_pages = 0;
  uint64_t returned_pages = 0;
  Timestamp now = Timestamp(1h);
};

TEST_F(FaultStormTest, LastsFromOneSpacedSampleToTheNext) {
  rage(100);
  for (int i = 0; i < 100; ++i) {
    pass(100);
    EXPECT_TRUE(storm.is_raging());
  }
}

TEST_F(FaultStormTest, EndsAsSoonAsThePagesAreHuge) {
  rage(400);
  pass(10);
  EXPECT_FALSE(storm.is_raging());
  EXPECT_FALSE(storm.watched());
}

TEST_F(FaultStormTest, ReturnsWithItsFirstSampleAfterOneLull) {
  rage(400);
  pass(0);
  pass(SideSample::faults_between_spaced);
  EXPECT_TRUE(storm.is_raging());
}

TEST_F(FaultStormTest, EndsWhenTheFaultsAreASystemCalls) {
  rage(400);
  for (int i = 0; i < 5; ++i) pass(400, /*are_sampled=*/false);
  EXPECT_FALSE(storm.is_raging());
}

TEST_F(FaultStormTest, DoesNotAriseFromTheEndsOfArraysInHugePages) {
  for (int array = 0; array < 100; ++array) {
    for (const uint64_t faults : {400, 400, 200, 10, 10}) {
      pass(faults);
      EXPECT_FALSE(storm.is_raging());
    }
  }
}

TEST_F(FaultStormTest, EndsWhenHugePagesComeBetweenTheSmallOnesWithNoLull) {
  rage(400);
  for (int array = 0; array < 100; ++array) {
    pages_in_huge_pages += 4 * huge_page_bytes() / page_size();
    for (const uint64_t faults : {400, 400, 200}) {
      pass(faults);
      EXPECT_FALSE(storm.is_raging());
    }
  }
}

TEST_F(FaultStormTest, LastsWhileOtherThreadsGetSmallPagesToo) {
  rage(400);
  faults_of_others += 100'000;
  pass(400);
  EXPECT_TRUE(storm.is_raging());
}

TEST_F(FaultStormTest, SeesGrowthAmidSmallTemporariesUntilItEnds) {
  EXPECT_GE(take_turns(100, 500, 100), 95);
  take_turns(200, 500, 0);
  EXPECT_EQ(take_turns(100, 500, 0), 0);
}

TEST_F(FaultStormTest, TakesNoOldMemoryAndNoOtherProcessForGrowth) {
  pages_in_huge_pages = 100'000;
  EXPECT_EQ(take_turns(100, 500, 0), 0);
  storm.add_spaced_sample({8, 8});
  storm.add_count({now += 1ms, 1'000'000, 1'000'000, 102'000});
  EXPECT_FALSE(storm.grows_amid_temporaries());
}

TEST_F(FaultStormTest, SeesGrowthInHugePagesAmidTemporariesInSmallOnes) {
  int seen = 0;
  for (int turn = 0; turn < 100; ++turn) {
    seen += take_turns(1, 1200, 0);
    pass(100);
    for (int huge_page = 0; huge_page < 3; ++huge_page) {
      pages_in_huge_pages += 512;
      pass(100);
    }
  }
  EXPECT_GE(seen, 95);
}

TEST_F(FaultStormTest, SeesGrowthInAProcessThatSharesItsCpu) {
  int seen = 0;
  for (uint64_t turn = 0; turn < 100; ++turn) {
    take_turns(1, 500, 100);
    storm.add_spaced_sample({8, 8});
    storm.add_count({now += 1ms, turn * 600, turn * 600, 1000});
    seen += storm.grows_amid_temporaries() ? 1 : 0;
  }
  EXPECT_GE(seen, 90);
}

TEST_F(FaultStormTest, SeesNoGrowthAmidTemporariesIfAllIsKeptOrTheyAreLarge) {
  EXPECT_EQ(take_turns(100, 0, 500), 0);
  EXPECT_EQ(take_turns(10, 20'000, 500), 0);
}

// Takes the calling thread's own faults, and makes up the time that they take.
class FaultCountersTest : public testing::Test {
 protected:
  static constexpr size_t pages = 600;

  void SetUp() override {
    ::madvise(memory.bytes().data(), memory.bytes().size(), MADV_NOHUGEPAGE);
    // A sanitizer's shadow of these pages faults too, but only at the first write.
    std::ranges::fill(memory.bytes(), std::byte(1));
    auto opened = side.open({.tid = ::gettid()}, {}, 1, 8 << 20);
    if (!opened || !side.advice().empty()) GTEST_SKIP() << "needs counters of page faults";
    own = std::move(*opened);
    own.counters->enable();
  }

  // Returns how many counters have seen each fault.
  uint64_t touch(size_t count) {
    ::madvise(memory.bytes().data(), memory.bytes().size(), MADV_DONTNEED);
    const uint64_t before = own.counters->read().count;
    volatile std::byte* const first = memory.bytes().data();
    for (size_t page = 0; page < count; ++page) first[page * page_size()] = std::byte(1);
    return (own.counters->read().count - before) / count;
  }

  // Returns the samples of one kind.
  std::vector<SideSample> let_pass(Duration time,
                                   SideSample::Kind kind = SideSample::Kind::AnyFault) {
    std::vector<SideSample> samples;
    const auto keep = [&](const Record& record, SideSample sample) {
      sample.sample = std::get<Sample>(record.event.what);
      if (sample.kind == kind) samples.push_back(std::move(sample));
      return false;
    };
    StackKeeper keeper;
    side.drain(keep, keeper);
    side.watch_storms(now += time);
    return samples;
  }

  DirectAccess access;
  const Machine machine = Machine::read();
  const RingPoller poller = RingPoller::create().value();
  SideCounters side{access, machine, {.memory = true}, {}, poller};
  SideCounters::OfThread own;
  MemoryMap memory =
      MemoryMap::create(-1, pages* page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS)
          .value();
  Timestamp now = Clock::now();
};

TEST_F(FaultCountersTest, AllButTheSpacedOnePauseDuringAStorm) {
  EXPECT_EQ(touch(pages), 3);
  for (int i = 0; i < 10; ++i) {
    let_pass(1ms);
    touch(pages);
  }
  EXPECT_EQ(touch(pages), 1);
  let_pass(1ms);
  std::this_thread::sleep_for(50ms);  // The ring earns its room back.
  let_pass(1s);

  // Counted before the next drain, in which one spaced sample would bring the storm back.
  EXPECT_EQ(touch(pages), 3);
  const std::vector<SideSample> samples = let_pass(1ms);
  const Address first(reinterpret_cast<uint64_t>(memory.bytes().data()));
  ASSERT_THAT(samples, testing::Contains(testing::Field(&SideSample::address, first)));
  EXPECT_GT(samples.front().dropped_before, 0);
}

TEST_F(FaultCountersTest, ReportARunOfSmallPages) {
  touch(pages);
  const Address first(reinterpret_cast<uint64_t>(memory.bytes().data()));
  const AddressRange touched{first, first + pages * page_size()};
  uint64_t bytes = 0;
  for (const SideSample& run : let_pass(1ms, SideSample::Kind::FaultRun)) {
    if (touched.contains(run.address)) bytes += run.run_bytes;
  }
  EXPECT_LT(bytes / page_size(), pages);
  EXPECT_GE(bytes / page_size(), pages - most_faults_between_boundary_faults);
}

TEST_F(FaultCountersTest, ReportTheBoundariesOfHugePagesWithoutBeingRead) {
  touch(pages);
  HashSet<uint64_t> found;
  for (const SideSample& fault : let_pass(1ms, SideSample::Kind::BoundaryFault)) {
    EXPECT_TRUE(is_near_huge_page_boundary(fault.address));
    EXPECT_TRUE(fault.sample.stack.empty());
    EXPECT_NE(fault.sample.registers.pc(), Address());
    found.insert((fault.address.value() + margin_of_a_boundary()) / huge_page_bytes());
  }
  const auto start = reinterpret_cast<uint64_t>(memory.bytes().data());
  const uint64_t first = start / huge_page_bytes() + 1;
  const uint64_t last = (start + pages * page_size() - 1) / huge_page_bytes();
  if (first > last) GTEST_SKIP() << "huge pages are larger than the memory";
  for (uint64_t boundary = first; boundary <= last; ++boundary) {
    EXPECT_TRUE(found.contains(boundary));
  }
}

}  // namespace
}  // namespace hotline
