#pragma once

#include <memory>
#include <vector>

#include "attribution/stack.h"
#include "base/hash_map.h"
#include "process/process.h"
#include "recorder/naming/frame_store.h"
#include "recorder/naming/frame_style.h"
#include "recorder/naming/symbolizer.h"

namespace hotline {

// Turns the CallStacks of one process into stack handles, whose frames are ready for the profile.
class StackInterner {
 public:
  // Each sampled instruction of unclaimed code makes a stack of its own. Beyond this many between
  // two calls of give_late_names(), such code stays without a name.
  static constexpr size_t most_stacks_awaiting_names = 50'000;

  StackInterner(const Process& process, SharedStyle& style, FrameStore& frames, StackTable& stacks)
      : process_(process), style_(process, style), frames_(frames), stacks_(stacks) {}

  Stack intern(const CallStack& calls);

  // Looks once more at the addresses that no JIT had claimed, which settles what their frames mean.
  // Call it when the process ends, and before a profile is handed over.
  void give_late_names(Symbolizer& symbolizer);

 private:
  struct Unclaimed {
    SharedFrame frame;
    std::shared_ptr<LateName> name;
  };
  struct Step {
    SharedCall call;
    Stack stack;  // Up to that call.
  };

  Stack base_of(const CallStack& calls);
  bool may_await_names(const CallStack& calls);
  const SharedFrame& frame_for(const SharedCall& call);
  const SharedFrame& frame_awaiting_name(Address pc);

  const Process& process_;
  FrameStyle style_;
  FrameStore& frames_;
  StackTable& stacks_;

  Stack root_;
  // Far above the distinct lines of a real program; code that is generated without end gets here.
  BoundedCache<SharedCall, SharedFrame> by_call_{size_t{1} << 16};
  HashMap<Address, Unclaimed> unclaimed_;
  HashSet<size_t> stacks_awaiting_names_;  // Their hashes.

  // The previous stack, which mostly starts as the next one does.
  Stack last_base_;
  std::vector<Step> last_steps_;
};

}  // namespace hotline
