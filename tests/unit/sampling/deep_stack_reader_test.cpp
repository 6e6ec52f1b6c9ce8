#include "sampling/drain/deep_stack_reader.h"

#include <fcntl.h>

#include <gtest/gtest.h>

#include "base/file.h"
#include "sampling/sampler.h"

namespace hotline {
namespace {

TEST(DeepStackReader, AsksForPromptReadsOnlyWhileAWatchedStackIsDeep) {
  const std::vector<std::byte> stack(8192, std::byte{7});
  const Address sp(reinterpret_cast<uint64_t>(stack.data()));
  DeepStackReader reader;
  reader.watch(1, TargetMemory(*open_at(AT_FDCWD, "/proc/self/mem")), sp + stack.size());
  const auto rest_beyond = [&](size_t copied) {
    Sample sample{.stack = std::vector<std::byte>(copied)};
    sample.registers.set(arch::stack_pointer, sp.value());
    Event event{.time = Clock::now(), .tid = 1, .what = std::move(sample)};
    reader.add_rest(event);
    reader.expire(event.time);
    return std::get<Sample>(event.what).rest_of_stack.bytes;
  };

  EXPECT_TRUE(rest_beyond(stack.size()).empty());
  EXPECT_FALSE(reader.is_busy());
  EXPECT_EQ(rest_beyond(stack.size() - 1000), std::vector(1000, std::byte{7}));
  EXPECT_TRUE(reader.is_busy());
  reader.expire(Clock::now() + 2 * deep_stack_watch_time);
  EXPECT_FALSE(reader.is_busy());
}

}  // namespace
}  // namespace hotline
