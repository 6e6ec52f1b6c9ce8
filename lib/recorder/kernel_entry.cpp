#include "recorder/kernel_entry.h"

#include "unwind/descent.h"

namespace hotline {
namespace {

// Whether a thread whose stack shows the calls `seen` was still in the function that faulted. From
// that function on, they may be left over from calls that have ended.
bool is_still_at(const CallStack& fault, const CallStack& seen) {
  if (fault.frames.empty()) return false;
  auto next = seen.frames.begin();
  for (const StackFrame& frame : fault.frames) {
    if (next != seen.frames.end() && *frame.call == *next->call) ++next;
  }
  const StackFrame& faulted = fault.frames.back();
  return next == seen.frames.end() ||
         (next->stack.end == faulted.stack.end && next->call->symbol == faulted.call->symbol);
}

}  // namespace

CallStack stack_that_entered_kernel(Pipeline& pipeline, const Process& process,
                                    const KernelEvidence& evidence,
                                    absl::FunctionRef<CallStack(Sample)> whole_stack_of) {
  CallStack seen;
  for (const auto& runtime : pipeline.runtimes) {
    runtime->weave_without_native(process, evidence.interpreter, seen);
  }
  if (evidence.earlier) {
    const auto& [start, bytes] = evidence.stack;
    Sample found{.registers =
                     find_innermost_call(pipeline.unwinder, process, {start, bytes},
                                         evidence.earlier->registers, evidence.earlier->stack)};
    if (!found.registers.empty()) {
      found.stack = SharedArray(Bytes(bytes).subspan(found.registers.sp() - start));
      seen = whole_stack_of(std::move(found));
    }
  }
  // A page fault shows every frame, but the thread may have moved on since.
  if (!evidence.fault || (evidence.earlier && seen.frames.empty())) return seen;
  CallStack fault = whole_stack_of(*evidence.fault);
  return is_still_at(fault, seen) ? std::move(fault) : std::move(seen);
}

}  // namespace hotline
