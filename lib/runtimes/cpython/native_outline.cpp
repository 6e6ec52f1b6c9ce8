#include "runtimes/cpython/native_outline.h"

#include <algorithm>

#include "runtimes/c_library.h"
#include "runtimes/cpython/python_image.h"

namespace hotline {

NativeOutline::NativeOutline(std::span<const StackFrame> frames, AddressRange interpreter_code)
    : frames_(frames), interpreter_code_(interpreter_code) {
  for (size_t index = 0; index < frames.size(); ++index) {
    const StackFrame& frame = frames[index];
    const bool is_inlined = !loops_.empty() && loops_.back().stack == frame.stack;
    if (frame.stack.end && !is_inlined && !is_foreign(index) &&
        is_evaluation_loop(frame.call->symbol)) {
      loops_.push_back({index, frame.stack});
    }
  }
}

bool NativeOutline::is_foreign(size_t frame) const {
  return !frames_[frame].call->internal || !interpreter_code_.contains(frames_[frame].pc);
}

size_t NativeOutline::startup_frames() const {
  for (size_t index = 0; index < size(); ++index) {
    if (index > 0 && !is_foreign(index)) return index;  // _start may be the interpreter's.
    const std::string& module = frames_[index].call->module;
    if (!is_c_library(module) && !is_python_binary(module)) break;
  }
  return 0;
}

std::optional<size_t> NativeOutline::depth_of(Address address) const {
  const auto holder = std::ranges::find_if(
      frames_, [&](const StackFrame& frame) { return frame.pc && frame.stack.start <= address; });
  if (holder == frames_.end()) return std::nullopt;
  if (holder->stack.contains(address)) return holder - frames_.begin() + 1;
  return holder == frames_.begin() ? std::optional<size_t>(0) : std::nullopt;
}

bool NativeOutline::has_foreign(size_t from, size_t to) const {
  while (from < to && !is_foreign(from)) ++from;
  return from < to;
}

bool NativeOutline::is_interpreting(size_t from) const {
  size_t end = size();
  while (end > from && is_c_library(frames_[end - 1].call->module)) --end;
  return end > from && !has_foreign(from, end);
}

AddressRange NativeOutline::suspended_stack(size_t loop) const {
  const size_t next = loop + 1 < loops_.size() ? loops_[loop + 1].frame : size();
  for (size_t index = loops_[loop].frame + 1; index < next; ++index) {
    if (is_foreign(index)) return {frames_[index - 1].stack.start, loops_[loop].stack.end};
  }
  return loops_[loop].stack;
}

}  // namespace hotline
