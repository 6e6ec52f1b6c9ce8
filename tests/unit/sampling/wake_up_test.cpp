// How the drain thread learns that a sample has come.

#include <linux/perf_event.h>
#include <pthread.h>

#include <csignal>
#include <thread>

#include <gtest/gtest.h>

#include "access/direct_access.h"
#include "sampling/counters/counter_set.h"
#include "sampling/perf/beat.h"
#include "sampling/rings/ring_poller.h"
#include "tests/unit/sampling/child.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

class BeatTest : public testing::Test {
 protected:
  void add(int samples, Duration gap) {
    for (int i = 0; i < samples; ++i) beat.add(now += gap);
  }

  Beat beat;
  Timestamp now = Timestamp(1h);
};

TEST_F(BeatTest, PredictsJustAfterTheNextOfEvenSamples) {
  add(10, 1ms);
  EXPECT_FALSE(beat.next());
  add(10, 1ms);
  EXPECT_EQ(beat.next(), now + 1020us);
}

TEST_F(BeatTest, OutlastsOneLateInterrupt) {
  add(40, 1ms);
  add(1, 1300us);
  add(1, 700us);
  EXPECT_EQ(beat.next(), now + 1020us);
}

TEST_F(BeatTest, FollowsAChangeOfTheClockRate) {
  add(40, 1ms);
  add(40, 900us);
  EXPECT_EQ(beat.next(), now + 920us);
}

TEST_F(BeatTest, PredictsNothingForAThreadThatOftenPauses) {
  for (int pause = 0; pause < 100; ++pause) {
    add(3, 1ms);
    EXPECT_FALSE(beat.next());
    add(1, 1500us);
  }
}

void expect_signals_only_while_wanted(CounterSet& counters) {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  const RingPoller poller = RingPoller::create().value();
  for (const bool wanted : {true, false, true}) {
    EXPECT_EQ(counters.signal_samples(wanted), 1U);
    EXPECT_EQ(counters.signal_samples(wanted), 0U);
    poller.wait_for_rings(Timestamp());
    spin_for(50ms);
    EXPECT_EQ(poller.wait_for_rings(Timestamp()), wanted);
  }
}

TEST(SampleSignals, CanBeTurnedOnAndOffWhileTheCounterRuns) {
  std::thread([] {
    DirectAccess access;
    CounterSet counters;
    const auto added = counters.add(access.open_counter({.tid = ::gettid(),
                                                         .frequency = 999,
                                                         .type = PERF_TYPE_SOFTWARE,
                                                         .config = PERF_COUNT_SW_CPU_CLOCK}));
    if (!added) GTEST_SKIP() << added.error().cause;
    counters.enable();
    expect_signals_only_while_wanted(counters);
  }).join();
}

}  // namespace
}  // namespace hotline
