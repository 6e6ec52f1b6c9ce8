#include "sampling/interpreter/interpreter_reader.h"

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <thread>

#include <gtest/gtest.h>

namespace hotline {
namespace {

// An interpreter in our own memory, with one thread state.
class FakeInterpreter : public testing::Test {
 protected:
  struct FakeFrame {
    FakeFrame* previous = nullptr;
    void* code = nullptr;
    uint64_t instruction = 0;
    uint64_t owner = 0;
  };
  struct FakeThread {
    FakeThread* next = nullptr;
    pthread_t pthread = ::pthread_self();
    FakeFrame* frame = nullptr;
  };
  struct FakeState {
    FakeState* next = nullptr;
    FakeThread* threads = nullptr;
  };

  // Gives the thread this many frames, under one shim.
  void call(size_t depth) {
    frames_.assign(depth + 1, {.owner = first_shim_owner});
    for (size_t i = 1; i <= depth; ++i) frames_[i] = {&frames_[i - 1], &state_, i};
    thread_.frame = &frames_.back();
  }

  InterpreterReaders make_readers() {
    InterpreterReaders readers(period);
    readers.watch(::getpid(), {{.interpreters = reinterpret_cast<uint64_t>(&head_),
                                .interpreter_next = offsetof(FakeState, next),
                                .interpreter_threads = offsetof(FakeState, threads),
                                .thread_next = offsetof(FakeThread, next),
                                .thread_pthread = offsetof(FakeThread, pthread),
                                .thread_frame = offsetof(FakeThread, frame),
                                .thread_cframe = no_field,
                                .frame_previous = offsetof(FakeFrame, previous),
                                .frame_code = offsetof(FakeFrame, code),
                                .frame_instruction = offsetof(FakeFrame, instruction),
                                .frame_entry = offsetof(FakeFrame, owner),
                                .entry_mark = entry_is_shim},
                               TargetMemory(*open_at(AT_FDCWD, "/proc/self/mem"))});
    return readers;
  }

  // As a sample of the calling thread would find it.
  InterpreterStack read_here() {
    InterpreterReaders readers = make_readers();
    return read_with(readers, Clock::now());
  }

  static InterpreterStack read_with(InterpreterReaders& readers, Timestamp sampled,
                                    size_t stack_bytes = 1 << 20) {
    Event event{sampled, ::getpid(), ::gettid(),
                Sample{.stack = std::vector<std::byte>(stack_bytes)}};
    auto& sample = std::get<Sample>(event.what);
    sample.registers.set(arch::stack_pointer,
                         reinterpret_cast<uint64_t>(__builtin_frame_address(0)));
    readers.add_frames(event);
    return sample.interpreter;
  }

  static constexpr Duration period = std::chrono::milliseconds(1);
  std::vector<FakeFrame> frames_;
  FakeThread thread_;
  FakeState state_{.threads = &thread_};
  FakeState* head_ = &state_;
};

TEST_F(FakeInterpreter, GivesFramesInnermostFirstAndAnchorsTheOutermost) {
  call(2);
  const InterpreterStack stack = read_here();
  ASSERT_EQ(stack.frames.size(), 2U);
  EXPECT_EQ(stack.frames[0].instruction, 2U);
  EXPECT_EQ(stack.frames[0].anchor, 0U);
  EXPECT_EQ(stack.frames[1].anchor, reinterpret_cast<uint64_t>(frames_.data()));
  EXPECT_GT(stack.delay, Duration::zero());
  EXPECT_FALSE(stack.later_stack->bytes.empty());
}

TEST_F(FakeInterpreter, ReadsTwiceAndFindsThatNothingMoved) {
  call(3);
  const InterpreterStack stack = read_here();
  EXPECT_TRUE(stack.stood_still);
  EXPECT_EQ(stack.unchanged_frames, 3U);
  EXPECT_EQ(stack.addresses.front(), Address(reinterpret_cast<uint64_t>(&frames_[3])));
}

TEST_F(FakeInterpreter, TakesNoFrameBehindAShimForOneOfTheSameMoment) {
  call(3);
  frames_[2].owner = first_shim_owner;
  const std::jthread interpreter([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) ++std::atomic_ref(frames_[3].instruction);
  });
  InterpreterStack stack = read_here();
  while (stack.stood_still) stack = read_here();
  EXPECT_EQ(stack.unchanged_frames, 1U);
  EXPECT_EQ(stack.coherent_frames, 1U);
}

TEST_F(FakeInterpreter, RefusesAChainThatEndsBeforeItsRoot) {
  call(2);
  frames_[1].previous = nullptr;  // As when a generator has yielded.
  EXPECT_TRUE(read_here().frames.empty());
}

TEST_F(FakeInterpreter, GivesEachThreadItsOwnFramesOnly) {
  call(1);
  std::thread([&] {
    EXPECT_TRUE(read_here().frames.empty());
    thread_.pthread = ::pthread_self();
    EXPECT_EQ(read_here().frames.size(), 1U);
    std::thread([&] { EXPECT_TRUE(read_here().frames.empty()); }).join();
  }).join();
}

TEST_F(FakeInterpreter, KeepsTheInnermostFramesOfTooMany) {
  call(max_interpreter_frames);
  EXPECT_FALSE(read_here().cut);
  call(max_interpreter_frames + 1);
  const InterpreterStack stack = read_here();
  EXPECT_TRUE(stack.cut);
  ASSERT_EQ(stack.frames.size(), size_t{max_interpreter_frames});
  EXPECT_EQ(stack.frames.back().instruction, 2U);
}

TEST_F(FakeInterpreter, ReadsALimitedPartOfTheNativeStackWithTheFrames) {
  call(1);
  static_cast<volatile char*>(alloca(600 << 10))[0] = 0;
  EXPECT_EQ(read_here().later_stack->bytes.size(), 512 << 10);
}

TEST_F(FakeInterpreter, SeesEachChangeThoughItFetchesTheLastReadsPagesAhead) {
  InterpreterReaders readers = make_readers();
  for (const size_t depth : {3, 900, 2, 500, 1}) {
    call(depth);
    EXPECT_EQ(read_with(readers, Clock::now()).frames.size(), depth);
  }
}

TEST_F(FakeInterpreter, QueuedSamplesShareAReadOnlyWhileTheCallersStayTheSame) {
  InterpreterReaders readers = make_readers();
  call(2);
  const Timestamp queued = Clock::now();
  for (uint64_t instruction = 10; instruction < 75; ++instruction) {
    frames_[2].instruction = instruction;
    EXPECT_EQ(read_with(readers, queued).frames[0].instruction, instruction);
  }
  frames_[1].instruction = frames_[2].instruction = 99;
  EXPECT_EQ(read_with(readers, queued).frames[0].instruction, 74);

  const Timestamp later = Clock::now();
  EXPECT_EQ(read_with(readers, later).frames[0].instruction, 99);
}

TEST_F(FakeInterpreter, AThreadNeedsPromptReadsUntilItIsSteadyOrIdle) {
  InterpreterReaders readers = make_readers();
  call(2);
  // The samples lie ahead, so that the speed of this test has no effect.
  Timestamp sampled = Clock::now() + std::chrono::hours(1);
  for (int sample = 0; sample < 64 + 640; ++sample) {
    read_with(readers, sampled += period);
    ASSERT_EQ(readers.demand(sampled).longest_batch_time > period, sample >= 64) << sample;
  }
  EXPECT_NEAR(seconds_in(readers.demand(sampled).longest_batch_time), 0.012, 0.0001);

  call(3);
  EXPECT_EQ(read_with(readers, sampled += period).frames.size(), 3U);
  EXPECT_EQ(readers.demand(sampled).longest_batch_time, period);
  EXPECT_EQ(readers.demand(sampled).threads, 1U);
  EXPECT_EQ(readers.demand(sampled + std::chrono::seconds(1)).threads, 0U);
}

TEST_F(FakeInterpreter, ASteadyThreadIsReadTwiceOnlyIfItHasMoved) {
  InterpreterReaders readers = make_readers();
  call(2);
  Timestamp sampled = Clock::now() + std::chrono::hours(1);
  for (int sample = 0; sample < 64; ++sample) {
    ASSERT_FALSE(read_with(readers, sampled += period).is_repeated()) << sample;
  }
  read_with(readers, sampled += period);
  const InterpreterStack unmoved = read_with(readers, sampled += period);
  EXPECT_TRUE(unmoved.is_repeated() && unmoved.stood_still && !unmoved.is_shared);
  EXPECT_EQ(unmoved.unchanged_frames, 2U);

  ++frames_[2].instruction;
  EXPECT_FALSE(read_with(readers, sampled += period).is_repeated());
}

TEST_F(FakeInterpreter, BesideAnotherBusyThreadAReadServesAFewLaterSamples) {
  InterpreterReaders readers = make_readers();
  call(2);
  Timestamp sampled = Clock::now() + std::chrono::hours(1);
  for (int sample = 0; sample < 64 + 640; ++sample) read_with(readers, sampled += period);
  std::thread([&] { read_with(readers, sampled); }).join();
  ASSERT_EQ(readers.demand(sampled).threads, 2U);

  call(3);
  int served_by_old_read = 0;
  while (read_with(readers, sampled += period).frames.size() == 2) {
    ASSERT_LE(++served_by_old_read, 11);
  }
  EXPECT_GT(served_by_old_read, 0);
}

TEST_F(FakeInterpreter, AStackDeeperThanItsSampleIsAlwaysReadPromptly) {
  InterpreterReaders readers = make_readers();
  call(2);
  const Timestamp sampled = Clock::now();
  for (int read = 0; read < 600; ++read) read_with(readers, sampled, 16);
  EXPECT_EQ(readers.demand(sampled).longest_batch_time, period);
}

TEST_F(FakeInterpreter, EndsOnCyclesAndWildPointers) {
  call(2);
  state_.next = &state_;
  thread_.next = &thread_;
  EXPECT_EQ(read_here().frames.size(), 2U);
  thread_.next = nullptr;
  state_.next = nullptr;
  frames_[0].previous = frames_.data();
  EXPECT_TRUE(read_here().frames.empty());
  frames_[1].previous = &frames_[2];
  EXPECT_TRUE(read_here().frames.empty());
  frames_[1].previous = reinterpret_cast<FakeFrame*>(8);
  EXPECT_TRUE(read_here().frames.empty());
}

}  // namespace
}  // namespace hotline
