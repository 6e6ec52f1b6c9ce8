#include "recorder/naming/stack_interner.h"

#include <gtest/gtest.h>

namespace hotline {
namespace {

// Otherwise a job of many short processes fills every cache with copies of the same few stacks.
TEST(StackInterner, ProcessesOfOneNameShareTheirStacks) {
  SharedStyle style;
  FrameStore frames{false, false};
  StackTable stacks;
  const auto stack_in = [&](pid_t pid, const std::string& name) {
    const Process process{.pid = pid, .name = name};
    return StackInterner(process, style, frames, stacks)
        .intern({.frames = {{marker_call(markers::kernel)}}});
  };
  const Stack first = stack_in(1, "cc");
  EXPECT_EQ(stack_in(2, "cc"), first);
  EXPECT_EQ(stack_in(3, "ld")->caller->frame->frame.name, "ld");
}

}  // namespace
}  // namespace hotline
