#include "runtimes/pools/forked_workers.h"

#include <algorithm>
#include <ranges>

namespace hotline {
namespace {

// The first call that the child makes on its own. The copies of multiprocessing in billiard and
// multiprocess have the same file.
bool starts_a_process(const StackFrame& frame) {
  const Call& call = *frame.call;
  return call.language == Language::Python && call.name.ends_with("_bootstrap") &&
         call.file.ends_with("/process.py");
}

bool forks(const StackFrame& frame) { return frame.call->file.ends_with("/popen_fork.py"); }

void drop_parents_frames(CallStack& stack) {
  const auto outward = stack.frames | std::views::reverse;
  const auto start = std::ranges::find_if(outward, starts_a_process);
  if (std::none_of(start, outward.end(), forks)) return;
  stack.frames.erase(stack.frames.begin(), std::prev(start.base()));
  stack.truncated = false;
}

class ForkedWorkerRuntime : public Runtime {
 public:
  void weave(const Process& /*process*/, const UnwoundSample& /*sample*/,
             CallStack& stack) override {
    drop_parents_frames(stack);
  }

  void weave_without_native(const Process& /*process*/, const InterpreterStack& /*read*/,
                            CallStack& stack) override {
    drop_parents_frames(stack);
  }
};

}  // namespace

std::unique_ptr<Runtime> make_forked_worker_runtime() {
  return std::make_unique<ForkedWorkerRuntime>();
}

}  // namespace hotline
