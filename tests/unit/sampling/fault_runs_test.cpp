#include "sampling/counters/fault_runs.h"

#include <tuple>
#include <vector>

#include <gmock/gmock.h>

#include "base/memory_map.h"
#include "sampling/huge_pages.h"

namespace hotline {
namespace {

class FaultRunsTest : public testing::Test {
 protected:
  using Pages = std::vector<std::pair<uint64_t, uint64_t>>;

  // Samples every fifth page, the last included.
  void fault(int64_t first, int64_t last, uint64_t pc = 0x1000, pid_t tid = 7) {
    Sample sample;
    sample.registers.set(arch::program_counter, pc);
    const int64_t step = first <= last ? 5 : -5;
    for (int64_t page = first; page != last + step; page += step) {
      note(runs.add({.event = {Timestamp(Duration(page)), 7, tid, sample}},
                    Address(page * page_size() + 16)));
    }
  }

  void note(const std::optional<FaultRuns::Run>& run) {
    if (!run) return;
    found.emplace_back(run->pages.start.value() / page_size(),
                       run->pages.end.value() / page_size());
    began = run->began;
  }

  FaultRuns runs;
  Pages found;
  Timestamp began;
};

TEST_F(FaultRunsTest, HoldOnlyPagesThatFaultedAfterTheirStart) {
  fault(100, 200);
  fault(500, 400);
  note(runs.take());
  EXPECT_EQ(found, (Pages{{101, 201}, {400, 500}}));
  EXPECT_EQ(began, Timestamp(Duration(500)));
}

TEST_F(FaultRunsTest, EndAtOtherCodeAnotherThreadOrATurn) {
  fault(100, 200);
  fault(205, 300, 0x2000);
  fault(305, 400, 0x2000, 8);
  fault(395, 300, 0x2000, 8);
  note(runs.take());
  EXPECT_EQ(found, (Pages{{101, 201}, {206, 301}, {306, 401}, {300, 395}}));
}

TEST_F(FaultRunsTest, ComeInPiecesWithoutGaps) {
  fault(100, 110);
  note(runs.take());
  fault(115, 150);
  note(runs.take());
  note(runs.take());
  fault(155, 155);
  fault(900, 910);
  fault(300, 310);
  EXPECT_EQ(found, (Pages{{101, 151}, {151, 156}}));
  EXPECT_EQ(began, Timestamp(Duration(150)));
}

TEST_F(FaultRunsTest, MayBeShortAtTheBoundaryOfAHugePage) {
  const auto boundary = static_cast<int64_t>(huge_page_bytes() / page_size());
  fault(boundary - 12, boundary - 2);
  fault(3 * boundary + 2, 3 * boundary + 7);
  fault(5 * boundary, 5 * boundary);
  note(runs.take());
  EXPECT_EQ(found, (Pages{{boundary - 11, boundary - 1}, {3 * boundary + 3, 3 * boundary + 8}}));
}

}  // namespace
}  // namespace hotline
