// How the drain thread learns that a sample has come.

#include <linux/perf_event.h>
#include <pthread.h>

#include <csignal>
#include <thread>

#include <gtest/gtest.h>

#include "access/direct_access.h"
#include "sampling/counters/counter_set.h"
#include "sampling/drain/stall_watch.h"
#include "sampling/perf/beat.h"
#include "sampling/perf/perf_backend.h"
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

TEST(StallWatch, LetsRingsGetFullerOnlyWhileWakeUpsArePunctual) {
  Timestamp now = Clock::now();
  StallWatch stalls(now);
  EXPECT_EQ(stalls.longest_batch_time(64ms, now), 32ms);
  now += 1s;
  stalls.note_wake_up(now - 500us, now);
  EXPECT_EQ(stalls.longest_batch_time(64ms, now), 52ms);
  EXPECT_EQ(stalls.longest_batch_time(8ms, now), 2ms);

  stalls.note_wake_up(now - 4ms, now);
  EXPECT_EQ(stalls.longest_batch_time(64ms, now + 9s), 32ms);
  EXPECT_EQ(stalls.longest_batch_time(64ms, now + 10s), 52ms);
}

class PerfWaitPolicy : public testing::Test {
 protected:
  // Two threads take turns. The samples lie ahead, so that the speed of this test has no effect.
  void add(int samples, Duration gap) {
    for (int i = 0; i < samples; ++i) {
      Event event{now += gap, 1, 1 + i % 2, Sample()};
      std::get<Sample>(event.what).registers.set(arch::stack_pointer, 0x1000);
      backend->add_interpreter_frames(event, interpreters);
    }
  }

  WaitPolicy policy(Duration longest_batch_time) const {
    return backend->wait_policy({interpreters, now, longest_batch_time});
  }

  std::unique_ptr<Backend> backend = make_perf_backend({.frequency = 1000});
  InterpreterReaders interpreters{1ms};
  Timestamp now = Clock::now() + 1h;
};

TEST_F(PerfWaitPolicy, NativeSamplesWaitAsLongAsTheirRingAllows) {
  add(10, 1ms);
  EXPECT_EQ(policy(30ms).next_read, now + 30ms);
  EXPECT_EQ(policy(30ms).calm_interval, 30ms);
  EXPECT_EQ(policy(1s).calm_interval, calm_latency);
}

TEST_F(PerfWaitPolicy, InterpretersGetASignalForEachSampleExceptInAFlood) {
  interpreters.watch(1, {});
  add(100, 500us);
  EXPECT_TRUE(policy(30ms).wants_each_sample);

  add(200, 10us);
  interpreters.watch(1, {});  // So that the threads are not yet steady.
  add(50, 10us);
  EXPECT_FALSE(policy(30ms).wants_each_sample);
  EXPECT_EQ(policy(30ms).next_read, now + 500us);
  EXPECT_TRUE(policy({}).wants_each_sample);  // As for a deep stack.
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
