#include "sampling/bpf/bpf_channel.h"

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

// Kernels differ manyfold in this work, and each recording pays for it at its start.
TEST(BpfChannel, StaysFarBelowTheVerifiersLimit) {
  constexpr uint32_t kernels_limit = 1'000'000;
  DirectAccess access;
  const auto channel = BpfChannel::open(access, {.ring_bytes = 1 << 20});
  if (!channel) GTEST_SKIP() << channel.error().cause;
  bpf_prog_info program{};
  uint32_t size = sizeof program;
  ASSERT_EQ(bpf_obj_get_info_by_fd(channel->fd(BpfFiles::program), &program, &size), 0);
  EXPECT_GT(program.verified_insns, 0);
  EXPECT_LT(program.verified_insns, kernels_limit / 4);
}

}  // namespace
}  // namespace hotline
