#include "sampling/bpf_channel.h"

#include <bpf/bpf.h>
#include <gtest/gtest.h>

#include "access/direct_access.h"

namespace hotline {
namespace {

// The ids are above any that the kernel gives out, so the program finds no task to sample.
TEST(BpfChannel, TakesALimitedNumberOfInterpretersAndSleepers) {
  constexpr pid_t first = 1 << 23;
  DirectAccess access;
  const auto channel = BpfChannel::open(access, {.ring_bytes = 1 << 20, .sleep_period = 1'000'000});
  if (!channel) GTEST_SKIP() << channel.error().cause;
  InterpreterLayout layout{};
  for (pid_t id = first; id < first + 20'000; ++id) {
    channel->set_interpreter(id, &layout);
    channel->add_sleeper(id, {});
  }
  for (const auto& [map, room] :
       {std::pair(BpfFiles::interpreters, 4096), std::pair(BpfFiles::sleepers, 16'384)}) {
    for (const pid_t id : {first, first + room - 1, first + room}) {
      EXPECT_EQ(bpf_map_lookup_elem(channel->fd(map), &id, &layout) == 0, id < first + room);
    }
  }
}

}  // namespace
}  // namespace hotline
