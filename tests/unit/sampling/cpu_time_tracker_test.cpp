#include "sampling/cpu_time/cpu_time_tracker.h"

#include <gmock/gmock.h>

#include "access/direct_access.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

class CpuTimeTrackerTest : public testing::Test {
 protected:
  static constexpr pid_t pid = 70;

  // The thread has been in the kernel for 200 ms when it is first found there. It is found once
  // more 400 ms later. Returns the time that the two finds themselves get.
  Duration find_twice(pid_t tid) {
    Event started{start, pid, tid, ThreadStarted()};
    tracker.accept(started);
    Duration sum{};
    for (const Timestamp time : {start + 1s, start + 1400ms}) {
      Event hit{time, pid, tid, KernelTime{200ms, evidence}};
      if (tracker.accept(hit)) sum += std::get<KernelTime>(hit.what).time;
    }
    return sum;
  }

  const Timestamp start{1h};
  const std::shared_ptr<KernelEvidence> evidence = std::make_shared<KernelEvidence>();
  std::vector<KernelTime> delivered;
  DirectAccess access;
  CpuTimeTracker tracker{
      access,
      {.event = "cpu-clock", .frequency = 1000},
      [](pid_t) { return true; },
      [this](Event event) { delivered.push_back(std::get<KernelTime>(std::move(event.what))); }};
};

TEST_F(CpuTimeTrackerTest, ARareFindGetsAllThatHasWaitedLongAtItsOwnMoment) {
  const Duration of_finds = find_twice(pid);
  EXPECT_THAT(delivered,
              testing::ElementsAre(testing::FieldsAre(200ms - of_finds, evidence, 400ms)));
}

TEST_F(CpuTimeTrackerTest, OldTimeOfAnotherThreadGetsNoStack) {
  const Duration of_finds = find_twice(pid + 1);
  EXPECT_THAT(delivered,
              testing::ElementsAre(testing::FieldsAre(200ms - of_finds, nullptr, 400ms)));
}

}  // namespace
}  // namespace hotline
