#include "sampling/rings/stack_keeper.h"

#include <pthread.h>
#include <unistd.h>

#include <vector>

#include <gtest/gtest.h>

namespace hotline {
namespace {

// Runs a thread on the lower half of a block, so that readable memory follows its stack.
TEST(StackKeeper, CutACopyBetweenTheLastFrameAndTheEndOfTheStack) {
  struct Run {
    std::vector<std::byte> block = std::vector<std::byte>(8 << 20);
    Bytes kept;
    const void* outermost_frame = nullptr;
  } run;
  const auto cut_own_stack = [](void* argument) -> void* {
    auto& [block, kept, outermost_frame] = *static_cast<Run*>(argument);
    outermost_frame = __builtin_frame_address(0);
    const Address bottom(reinterpret_cast<uint64_t>(block.data()));
    kept = StackKeeper().cut(::gettid(), bottom, block);
    return nullptr;
  };
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setstack(&attributes, run.block.data(), run.block.size() / 2);
  pthread_t thread{};
  ASSERT_EQ(::pthread_create(&thread, &attributes, cut_own_stack, &run), 0);
  ::pthread_join(thread, nullptr);
  ::pthread_attr_destroy(&attributes);

  EXPECT_GT(std::to_address(run.kept.end()), run.outermost_frame);
  EXPECT_LE(run.kept.size(), run.block.size() / 2);
}

TEST(StackKeeper, KeepOneCopyOfAStackThatComesAgainSoon) {
  StackKeeper keeper;
  const auto keep = [&](int last) {
    std::vector<std::byte> stack(1000);
    stack.back() = static_cast<std::byte>(last);
    SharedArray<std::byte> kept = keeper.keep(stack);
    EXPECT_TRUE(std::ranges::equal(kept, stack));
    return kept;
  };
  const SharedArray<std::byte> first = keep(0);
  for (int other = 1; other < 10; ++other) {
    keep(other);
    EXPECT_EQ(keep(0).data(), first.data());
  }
  for (int other = 1; other < 10; ++other) keep(other);
  EXPECT_NE(keep(0).data(), first.data());
  EXPECT_TRUE(keeper.keep({}).empty());
}

TEST(StackKeeper, TakeALowerTopOnlyIfItIsNearTheDescriptor) {
  const std::vector<std::byte> copy(4 << 20);
  const Address descriptor = address_in_descriptor_of(::gettid());
  const Address sp = descriptor - (2 << 20);
  StackKeeper keeper;
  for (const Address elsewhere : {descriptor + 64, descriptor - (1 << 20)}) {
    keeper.lower(::gettid(), elsewhere);
    EXPECT_EQ(keeper.cut(::gettid(), sp, copy).size(), descriptor - sp);
  }
  keeper.lower(::gettid(), descriptor - 60'000);
  EXPECT_EQ(keeper.cut(::gettid(), sp, copy).size(), descriptor - sp - 60'000);
  keeper.forget(::gettid());
  EXPECT_EQ(keeper.cut(::gettid(), sp, copy).size(), descriptor - sp);
}

TEST(StackKeeper, LeaveOtherCopiesWhole) {
  const std::vector<std::byte> copy(4096);
  const Address sp(reinterpret_cast<uint64_t>(__builtin_frame_address(0)));
  EXPECT_EQ(StackKeeper().cut(::gettid(), sp, copy).size(), copy.size());
  EXPECT_EQ(StackKeeper().cut(-1, sp, copy).size(), copy.size());
}

}  // namespace
}  // namespace hotline
