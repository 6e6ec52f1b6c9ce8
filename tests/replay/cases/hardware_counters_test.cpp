// Hardware counters interrupt with an NMI, which can come where the kernel has not saved all of the
// user's registers. A virtual machine shows none of this, so captured samples are changed to match.

#include <gmock/gmock.h>

#include "access/sampled_registers.h"
#include "tests/replay/support/edits.h"
#include "tests/replay/support/replay.h"
#include "tests/replay/support/runs.h"

namespace hotline {
namespace {

// Changes every third sample of CPU time, and returns how many those are.
double change_some_samples(Capture& capture, const std::function<void(Sample&)>& change) {
  int seen = 0;
  double changed = 0;
  for (Event& event : capture.events) {
    auto* const sample = std::get_if<Sample>(&event.what);
    if (sample == nullptr || sample->off_cpu || ++seen % 3 != 0) continue;
    change(*sample);
    ++changed;
  }
  return changed;
}

TEST(SamplesInTheKernel, WithoutTheCalleeSavedRegistersHaveTheSameStacks) {
  FamilyRun run;
  const std::string before = Stacks(replay(run.capture)).text();
  const double changed = change_some_samples(run.capture, [](Sample& sample) {
    for (const unsigned number : arch::registers_lost_in_the_kernel)
      sample.registers.forget(number);
  });
  EXPECT_GT(changed, samples_in_step);
  EXPECT_EQ(Stacks(replay(run.capture)).text(), before);
}

TEST(SamplesInTheKernel, WithoutAnyRegistersAreTruncated) {
  FamilyRun run;
  const double before = Stacks(replay(run.capture)).through({R"(^\[truncated\]$)"}).samples();
  const Address entry(0xffff'ffff'8100'0000);
  run.capture.kernel_functions[entry] = "entry_SYSCALL_64";
  const double changed = change_some_samples(run.capture, [&](Sample& sample) {
    sample = {.weight = sample.weight, .kernel_frames = {entry}};
  });
  const Stacks stacks(replay(run.capture));
  EXPECT_EQ(stacks.through({R"(^\[truncated\]$)", "^entry_SYSCALL_64"}).samples(), changed);
  EXPECT_LE(stacks.through({R"(^\[truncated\]$)"}).samples(), before + changed);
}

TEST(SamplesInTheKernel, OfAThreadThatIsExitingLackNothing) {
  FamilyRun run;
  const Address exit(0xffff'ffff'8100'0000);
  run.capture.kernel_functions[exit] = "do_exit";
  const double changed = change_some_samples(run.capture, [&](Sample& sample) {
    sample = {.weight = sample.weight, .kernel_frames = {exit}};
  });
  const Stacks exiting = Stacks(replay(run.capture)).through({"^do_exit"});
  EXPECT_EQ(exiting.samples(), changed);
  EXPECT_EQ(exiting.share({"truncated"}), 0);
}

}  // namespace
}  // namespace hotline
