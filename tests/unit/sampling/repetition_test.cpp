// Long batches for targets that only repeat themselves.

#include "sampling/drain/repetition.h"

#include <future>
#include <thread>

#include <gtest/gtest.h>

#include "access/direct_access.h"
#include "sampling/drain/event_queue.h"
#include "sampling/drain/snapshot_repeater.h"
#include "tests/unit/sampling/child.h"

namespace hotline {
namespace {

using namespace std::chrono_literals;

// It lies ahead, so that the speed of a test has no effect.
Event sample_in_loop() {
  Sample sample{.weight = 1};
  sample.registers.set(arch::program_counter, 0x40'1010);
  sample.registers.set(arch::stack_pointer, 0x7000);
  sample.interpreter.frames = {{.code = 1, .instruction = 10}, {.code = 2, .instruction = 20}};
  return {Clock::now() + 1h, 1, 1, std::move(sample)};
}

bool repeats_after(const std::function<void(Event&, Sample&)>& change) {
  Repetition repetition;
  Event event = sample_in_loop();
  EXPECT_FALSE(repetition.repeats(event));
  change(event, std::get<Sample>(event.what));
  return repetition.repeats(event);
}

TEST(Repetition, AllowsForAnotherInstructionOfTheSameLoop) {
  EXPECT_TRUE(repeats_after([](Event& event, Sample& sample) {
    event.time += 1500ms;
    sample.registers.set(arch::program_counter, 0x40'1080);
    sample.interpreter.frames = {{.code = 1, .instruction = 12}, sample.interpreter.frames[1]};
  }));
}

TEST(Repetition, EndsWithAnyOtherChange) {
  const std::vector<std::function<void(Event&, Sample&)>> changes{
      [](Event& event, Sample&) { event.tid = 2; },
      [](Event& event, Sample&) { event.time += 2s; },
      [](Event& event, Sample&) { event.what = KernelTime(); },
      [](Event& event, Sample&) { event.what = CodeMapped(); },
      [](Event&, Sample& sample) { sample.registers.set(arch::program_counter, 0x40'2010); },
      [](Event&, Sample& sample) { sample.registers.set(arch::stack_pointer, 0x6ff0); },
      [](Event&, Sample& sample) {
        sample.interpreter.frames = {{.code = 1, .code_identity = 1, .instruction = 10},
                                     sample.interpreter.frames[1]};
      },
      [](Event&, Sample& sample) {
        sample.interpreter.frames = {sample.interpreter.frames[0], {.code = 2, .instruction = 22}};
      },
      [](Event&, Sample& sample) { sample.kernel_frames.emplace_back(1); }};
  for (const auto& change : changes)
    EXPECT_FALSE(repeats_after(change)) << &change - changes.data();
}

class RepetitiveBatch : public testing::Test {
 protected:
  void SetUp() override {
    queue.push(sample_in_loop());
    ASSERT_FALSE(queue.take({}, {}).is_repetitive);
  }

  // Lets a waiting take() see 20 repeated samples, and then `change`.
  EventQueue::Batch take_until(const std::function<Timestamp()>& change) {
    auto batch = std::async(std::launch::async, [this] { return queue.take(1h, 10h, true); });
    for (int i = 0; i < 20; ++i) {
      std::this_thread::sleep_for(1ms);
      queue.push(sample_in_loop());
      queue.notify(Timestamp() - 1ns);  // Before the end of any batch.
    }
    const Timestamp time = change();
    while (batch.wait_for(1ms) != std::future_status::ready) queue.notify(time);
    return batch.get();
  }

  EventQueue queue{SamplerOptions().queue_bytes};
};

TEST_F(RepetitiveBatch, NeedsSamplesThatAllRepeat) {
  queue.push(sample_in_loop());
  EXPECT_TRUE(queue.take({}, {}).is_repetitive);
  queue.push(sample_in_loop());
  queue.note_change();
  EXPECT_FALSE(queue.take({}, {}).is_repetitive);
  EXPECT_FALSE(EventQueue(1).take({}, {}).is_repetitive);
}

TEST_F(RepetitiveBatch, LastsUntilAChange) {
  const EventQueue::Batch batch = take_until([this] {
    queue.push({.what = KernelTime()});
    return Clock::now();
  });
  EXPECT_EQ(batch.events.size(), 21);
  EXPECT_FALSE(batch.is_repetitive);
}

TEST_F(RepetitiveBatch, EndsWhenSamplesStop) {
  EXPECT_EQ(take_until([] { return Clock::now() + 1h + 1s; }).events.size(), 20);
}

TEST(SnapshotRepeater, RepeatsASnapshotUntilItsThreadHasRun) {
  Child child([](const Child::Pause& pause) { pause(); });
  while (!is_asleep(child.pid())) std::this_thread::yield();
  const ThreadId id{child.pid(), child.pid()};
  DirectAccess access;
  SleepReader reader(access);
  RecordSorter sorter;
  SnapshotRepeater repeater;
  const Timestamp start = Clock::now();
  repeater.watch({{{start, id.pid, id.tid}, reader.times_run(id).value()}}, 10ms, start);

  for (const Duration later : {1ms, 10ms, 11ms, 20ms}) {
    EXPECT_TRUE(repeater.repeat(start + later, reader, sorter));
  }
  const std::vector<Record> repeated = sorter.end_round(Timestamp::max());
  ASSERT_EQ(repeated.size(), 2);
  EXPECT_EQ(repeated[1].event.time, start + 20ms);

  ::kill(child.pid(), SIGSTOP);
  ::waitpid(child.pid(), nullptr, WUNTRACED);
  EXPECT_FALSE(repeater.repeat(start + 30ms, reader, sorter));
  EXPECT_TRUE(sorter.end_round(Timestamp::max()).empty());
}

}  // namespace
}  // namespace hotline
