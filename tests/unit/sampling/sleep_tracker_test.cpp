#include "sampling/sleep_tracker.h"

#include <map>
#include <random>

#include <gtest/gtest.h>

namespace hotline {
namespace {

using namespace std::chrono_literals;

// Plays a thread that sleeps at numbered places, the reader, and perhaps the BPF program.
class SleepingThread {
 public:
  static constexpr uint64_t unknown_place = 0;

  explicit SleepingThread(bool with_bpf) : with_bpf_(with_bpf), tracker_(period, hooks()) {}

  void run(Duration length) { pass(length, unknown_place); }

  void sleep(Duration length, uint64_t place) {
    length += Duration(random_() % (length.count() / 8)) - length / 16;
    const Duration gap = now_ - std::exchange(last_sleep_, now_);
    tracker_.advance_to(now_);
    if (with_bpf_ && Duration(random_() % period.count()) < gap) show(place);
    tracker_.note({now_, id, true});
    pass(length, place);
    tracker_.note({now_, id, false});
  }

  double seconds_at(uint64_t place) {
    tracker_.advance_to(now_);
    return seconds_[place];
  }

 private:
  static constexpr Duration period = 1ms;
  static constexpr Duration time_to_read = 50us;
  static constexpr ThreadId id{1, 1};

  SleepTracker::Hooks hooks() {
    SleepTracker::Hooks hooks{.is_followed = [](pid_t) { return true; }};
    hooks.deliver = [this](const Event& event) {
      const auto& sample = std::get<Sample>(event.what);
      EXPECT_EQ(sample.weight % period.count(), 0);
      seconds_[sample.registers.pc().value()] += seconds_in(Duration(sample.weight));
    };
    if (with_bpf_) hooks.ask_for_stacks = [](pid_t, bool) {};
    return hooks;
  }

  void show(uint64_t place) {
    Sample stack;
    stack.registers.set(arch::program_counter, place);
    tracker_.set_stack(id.tid, stack);
  }

  void pass(Duration length, uint64_t place) {
    for (now_ += length; next_read_ < now_; next_read_ += tracker_.read_interval()) {
      tracker_.advance_to(next_read_);
      if (!tracker_.threads_to_read(next_read_).empty() && next_read_ + time_to_read < now_)
        show(place);
    }
  }

  bool with_bpf_;
  SleepTracker tracker_;
  std::mt19937_64 random_{1};
  Timestamp now_{1s};
  Timestamp next_read_ = now_;
  Timestamp last_sleep_;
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

TEST(SleepTracker, ReportsALongSleepWhileItLasts) {
  Duration reported{};
  SleepTracker tracker(1ms, {.deliver =
                                 [&](const Event& event) {
                                   reported += Duration(std::get<Sample>(event.what).weight);
                                 },
                             .is_followed = [](pid_t) { return true; }});
  const Timestamp start(1s);
  tracker.restart({1, 1}, start);
  tracker.set_stack(1, {});
  for (Duration slept{}; slept < 5s; slept += 1ms) {
    EXPECT_TRUE(tracker.threads_to_read(start + slept).empty());
    ASSERT_LE(slept - reported, 500ms);
  }
  tracker.flush(start + 5s);
  EXPECT_EQ(reported, 5s);
}

}  // namespace
}  // namespace hotline
