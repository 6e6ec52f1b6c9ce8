#include "runtimes/cpython/outer_stack.h"

#include <algorithm>
#include <span>

#include "runtimes/c_library.h"
#include "runtimes/cpython/late_evidence.h"
#include "runtimes/cpython/python_image.h"

namespace hotline {
namespace {

// The anchor of the innermost call of the evaluation loop. Zero for CPython 3.9.
Address innermost_anchor(const InterpreterStack& python) {
  const auto entry = std::ranges::find_if(python.frames, &InterpreterFrame::anchor);
  return Address(entry != python.frames.end() ? entry->anchor : 0);
}

bool is_loop_frame(const NativeFrame& frame, AddressRange interpreter_code) {
  if (!interpreter_code.contains(frame.pc) || !frame.region || !frame.region->image) return false;
  const auto function = frame.region->image->function_at(frame.region->to_image(frame.pc));
  return function && is_evaluation_loop(function->symbol);
}

// `frames` are innermost first, and end at the thread's entry point.
bool holds_only_interpreter(std::span<const NativeFrame> frames, AddressRange interpreter_code) {
  const auto in_interpreter = [&](const NativeFrame& frame) {
    return interpreter_code.contains(frame.pc);
  };
  const auto starts_thread = [](const NativeFrame& frame) {
    if (!frame.region || !frame.region->image) return false;
    const std::string& module = frame.region->image->module();
    return is_c_library(module) || is_python_binary(module);
  };
  return std::all_of(std::ranges::find_if_not(frames, in_interpreter), frames.end(), starts_thread);
}

}  // namespace

// A thread that has returned from the sampled call has since overwritten the frames just under the
// loop. So if the walk gets through them to the loop, the call goes on.
OuterStack examine_outer_stack(Unwinder& unwinder, const BrokenWalk& broken) {
  const Sample& sample = broken.sample;
  const Bytes later = sample.interpreter.later_stack;
  std::vector<std::byte> joined = sample.stack;
  if (later.size() > joined.size()) {
    const Bytes rest = later.subspan(joined.size());
    joined.insert(joined.end(), rest.begin(), rest.end());
  }
  const NativeStack& walk = unwinder.walk(broken.process, sample.registers, joined);
  const std::span outer(
      std::ranges::find(walk.frames, broken.end, [](auto& frame) { return frame.stack.start; }),
      walk.frames.end());

  OuterStack result;
  result.is_only_interpreter = walk.end == NativeStack::End::EntryPoint && !outer.empty() &&
                               holds_only_interpreter(outer.subspan(1), broken.interpreter_code);

  const Address anchor = innermost_anchor(sample.interpreter);
  const auto loop = std::ranges::find_if(
      outer, [&](auto& frame) { return is_loop_frame(frame, broken.interpreter_code); });
  if (loop != outer.end()) {
    result.leads_to_python =
        (!anchor || loop->stack.contains(anchor)) &&
        LateEvidence(sample.registers, joined, later).was_running(broken.innermost, loop->stack);
  } else if (anchor) {
    // No rule led there, but the sample's own copy may reach the loop's frame.
    constexpr uint64_t least_loop_frame = 256;
    result.leads_to_python =
        LateEvidence(sample.registers, sample.stack, later)
            .was_running(broken.innermost, {anchor, anchor + least_loop_frame});
  }
  return result;
}

}  // namespace hotline
