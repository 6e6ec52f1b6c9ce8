#include "sampling/sleep/sleep_tracker.h"

#include <map>
#include <random>
#include <thread>

#include <gtest/gtest.h>

#include "sampling/bpf/program/sleeper.h"
#include "sampling/perf/perf_switch_source.h"
#include "sampling/sleep/sleep_reader.h"
#include "tests/unit/sampling/child.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;
using enum SleepTracker::Stacks;

// Plays a thread that sleeps at numbered places, the reader, and perhaps the BPF program.
class SleepingThread {
 public:
  static constexpr uint64_t unknown_place = 0;

  explicit SleepingThread(bool with_bpf)
      : with_bpf_(with_bpf),
        tracker_(period, with_bpf ? AlsoAtSwitch : FromReader,
                 std::bind_front(&SleepingThread::count, this)) {
    tracker_.add(id, now_);
  }

  void run(Duration length) { pass(length, unknown_place); }

  void sleep(Duration length, uint64_t place) {
    length += Duration(random_() % (length.count() / 8)) - length / 16;
    const Duration gap = now_ - std::exchange(last_sleep_, now_);
    tracker_.advance_to(now_);
    const bool has_stack = with_bpf_ && Duration(random_() % period.count()) < gap;
    if (has_stack) show(place, now_);
    if (with_bpf_ && !has_stack && length < Duration(shortest_reported_sleep_ns)) {
      unreported_ += length;
      return run(length);
    }
    tracker_.note(
        {.time = now_, .tid = id.tid, .goes_to_sleep = true, .gap = with_bpf_ ? gap : Duration()});
    pass(length, place);
    tracker_.note({.time = now_, .tid = id.tid, .unreported = std::exchange(unreported_, {})});
  }

  // Once the thread has ended.
  double seconds_at(uint64_t place) {
    tracker_.advance_to(now_);
    tracker_.end(id.tid, now_);
    return seconds_[place];
  }

 private:
  static constexpr Duration period = 1ms;
  static constexpr Duration time_to_read = 50us;
  static constexpr ThreadId id{1, 1};

  void count(const Event& event) {
    const auto& sample = std::get<Sample>(event.what);
    EXPECT_EQ(sample.weight % period.count(), 0);
    seconds_[sample.registers.pc().value()] += seconds_in(Duration(sample.weight));
  }

  void show(uint64_t place, Timestamp time) {
    Sample stack;
    stack.registers.set(arch::program_counter, place);
    tracker_.set_stack(id.tid, time, stack);
  }

  void pass(Duration length, uint64_t place) {
    for (now_ += length; next_read_ < now_; next_read_ += tracker_.read_interval()) {
      tracker_.advance_to(next_read_);
      if (!tracker_.threads_to_read(next_read_).empty() && next_read_ + time_to_read < now_)
        show(place, next_read_);
    }
  }

  bool with_bpf_;
  SleepTracker tracker_;
  std::mt19937_64 random_{1};
  Timestamp now_{1s};
  Timestamp next_read_ = now_;
  Timestamp last_sleep_;
  Duration unreported_{};
  std::map<uint64_t, double> seconds_;
};

TEST(SleepTracker, ShortSleepsGetTheirShareBesideLongOnes) {
  for (const bool with_bpf : {false, true}) {
    SleepingThread thread(with_bpf);
    for (int i = 0; i < 2000; ++i) {
      thread.sleep(3ms, 1);
      thread.run(170us);
      thread.sleep(400us, 2);
      thread.run(30us);
    }
    EXPECT_NEAR(thread.seconds_at(1), 6.0, 0.06);
    EXPECT_NEAR(thread.seconds_at(2), 0.8, with_bpf ? 0.06 : 0.15);
    EXPECT_NEAR(thread.seconds_at(1) + thread.seconds_at(2) + thread.seconds_at(0), 6.8, 0.05);
  }
}

TEST(SleepTracker, SleepsThatTheReaderOftenMissesKeepTheirOwnStacks) {
  SleepingThread thread(false);
  for (int i = 0; i < 40'000; ++i) {
    thread.sleep(110us, 1);
    thread.run(13us);
    thread.sleep(150us, 2);
    thread.run(7us);
    thread.sleep(300us, 3);
    thread.sleep(20us, 4);
  }
  // The first two share a class, in which the longer is a little likelier to be caught.
  EXPECT_NEAR(thread.seconds_at(1), 4.4, 0.8);
  EXPECT_NEAR(thread.seconds_at(1) + thread.seconds_at(2), 10.4, 0.1);
  EXPECT_NEAR(thread.seconds_at(3), 12, 0.1);
  EXPECT_NEAR(thread.seconds_at(SleepingThread::unknown_place), 0.8, 0.1);
}

TEST(SleepTracker, SleepsTooShortToReadHaveAStackOnlyWithBpf) {
  for (const bool with_bpf : {false, true}) {
    SleepingThread thread(with_bpf);
    for (int burst = 0; burst < 50; ++burst) {
      for (int i = 0; i < 1000; ++i) {
        thread.sleep(10us, 1);
        thread.run(5us);
      }
      thread.sleep(10ms, 2);
    }
    EXPECT_NEAR(thread.seconds_at(with_bpf ? 1 : SleepingThread::unknown_place), 0.5, 0.025);
    EXPECT_NEAR(thread.seconds_at(2), 0.5, 0.025);
  }
}

TEST(SleepTracker, DoesNotLendTheStackOfAnUnreportedSleepToTheNext) {
  std::vector<Sample> samples;
  SleepTracker tracker(1ms, AlsoAtSwitch, [&](const Event& event) {
    samples.push_back(std::get<Sample>(event.what));
  });
  const Timestamp start(1s);
  tracker.add({1, 1}, start);
  tracker.set_stack(1, start - 1us, {.stack = {std::byte{1}}});
  tracker.note({start, 1, true});
  tracker.note({start + 100ms, 1, false});
  tracker.advance_to(start + 100ms);
  ASSERT_EQ(samples.size(), 1);
  EXPECT_TRUE(samples[0].stack.empty());
}

// Adds up what a tracker delivers.
class SleepSum : public testing::Test {
 protected:
  void sleep(pid_t tid, Duration from, Duration to) {
    tracker.set_stack(tid, start + from, {});
    tracker.note({start + from, tid, true});
    tracker.note({start + to, tid, false});
    tracker.advance_to(start + to);
  }

  const Timestamp start{1s};
  Duration reported{};
  SleepTracker tracker{1ms, AlsoAtSwitch, [this](const Event& event) {
                         reported += Duration(std::get<Sample>(event.what).weight);
                       }};
};

TEST_F(SleepSum, ThreadsThatSleepForPartOfAPeriodGetTheirShare) {
  for (pid_t tid = 1; tid <= 1000; ++tid) {
    tracker.add({1, tid}, start);
    sleep(tid, 0us, 1700us);
    tracker.forget(tid);
  }
  EXPECT_NEAR(seconds_in(reported), 1.7, 0.01);
}

TEST_F(SleepSum, ASleepThatIsDiscardedAndReportedAgainCountsOnce) {
  tracker.restart({1, 1}, start, true);
  tracker.set_stack(1, start, {});
  tracker.flush(start + 300ms);
  tracker.discard_current_sleep(1);
  sleep(1, 0ms, 500ms);
  EXPECT_EQ(reported, 500ms);
}

TEST_F(SleepSum, ASleepWhoseEndWasLostDoesNotRunOnIntoTheNext) {
  tracker.restart({1, 1}, start, true);
  sleep(1, 400ms, 500ms);
  EXPECT_EQ(reported, 100ms);
}

TEST_F(SleepSum, ALongSleepIsReportedWhileItLasts) {
  tracker.restart({1, 1}, start, true);
  tracker.set_stack(1, start, {});
  for (Duration slept{}; slept < 5s; slept += 1ms) {
    EXPECT_TRUE(tracker.threads_to_read(start + slept).empty());
    ASSERT_LE(slept - reported, 500ms);
  }
  tracker.flush(start + 5s);
  EXPECT_EQ(reported, 5s);
}

TEST(PerfSwitchSource, ALossOfRecordsCostsAnIdleThreadNoSleep) {
  const Child child([](const Child::Pause& pause) { pause(); });
  while (!is_asleep(child.pid())) std::this_thread::yield();
  std::this_thread::sleep_for(100ms);  // Its state changes just before it leaves the CPU.
  SleepTracker tracker(1ms, SleepTracker::Stacks::FromReader, [](const Event&) {});
  PerfSwitchSource watch(tracker, 1, [](bool) {});
  watch.resync({child.pid(), child.pid()});
  std::this_thread::sleep_for(50ms);
  watch.resync_all();
  tracker.flush(Clock::now());
  EXPECT_GE(tracker.total(), 50ms);
}

}  // namespace
}  // namespace hotline
