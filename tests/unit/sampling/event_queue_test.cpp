#include "sampling/drain/event_queue.h"

#include <gtest/gtest.h>

#include "sampling/sampler.h"

namespace hotline {
namespace {

TEST(EventQueue, CountsBothCopiesOfAStackTowardsItsLimit) {
  EventQueue queue(SamplerOptions().queue_bytes);
  Sample sample;
  sample.stack = std::vector<std::byte>(64 << 10);
  sample.interpreter.later_stack =
      std::make_shared<StackBytes>(StackBytes{.bytes = std::vector<std::byte>(448 << 10)});
  for (int i = 0; i < 2000; ++i) queue.push({.what = sample});
  EXPECT_EQ(queue.take({}, {}).events.size(), 255);  // 128 MiB, with their headers.
  EXPECT_EQ(queue.dropped(), 2000 - 255);
}

TEST(EventQueue, TellsWhereTargetsRanLastInABatch) {
  EventQueue queue(SamplerOptions().queue_bytes);
  queue.note_busy_cpus({0, 1});
  queue.note_busy_cpus({2});
  queue.note_busy_cpus({});
  EXPECT_EQ(queue.take({}, {}).busy_cpus, std::vector{2});
  EXPECT_TRUE(queue.take({}, {}).busy_cpus.empty());
}

TEST(EventQueue, HasNewsFromAMappingUntilThatIsTaken) {
  EventQueue queue(SamplerOptions().queue_bytes);
  queue.push({.what = Sample()});
  EXPECT_FALSE(queue.has_news());
  queue.push({.what = CodeMapped()});
  EXPECT_TRUE(queue.has_news());
  EXPECT_EQ(queue.take({}, {}).events.size(), 2);
  EXPECT_FALSE(queue.has_news());
}

}  // namespace
}  // namespace hotline
