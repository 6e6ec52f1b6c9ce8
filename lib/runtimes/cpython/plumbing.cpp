#include "runtimes/cpython/plumbing.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "profile/known_libraries.h"
#include "runtimes/cpython/python_image.h"

namespace hotline {
namespace {

bool is_in_greenlet(const StackFrame& frame) {
  return frame.call->module.starts_with("_greenlet.");
}

bool starts_greenlet(const StackFrame& frame) {
  return is_in_greenlet(frame) &&
         (frame.call->symbol.find("inner_bootstrap") != std::string::npos ||
          frame.call->symbol.find("g_initialstub") != std::string::npos);
}

}  // namespace

void PythonPlumbing::root_at_greenlet(CallStack& stack) {
  const auto entry = std::ranges::find_if(stack.frames | std::views::reverse, starts_greenlet);
  if (entry == stack.frames.rend()) return;
  stack.frames.erase(stack.frames.begin(), entry.base() - 1);
  stack.truncated = false;
  internal_.hide(stack.frames.front());
}

void PythonPlumbing::hide_startup(CallStack& stack, AddressRange interpreter_code) {
  for (size_t index = 0; index < stack.frames.size(); ++index) {
    const StackFrame& frame = stack.frames[index];
    // _start may be the interpreter's.
    if (index > 0 && frame.call->internal && interpreter_code.contains(frame.pc)) {
      for (StackFrame& startup : std::span(stack.frames).first(index)) internal_.hide(startup);
      return;
    }
    if (!is_c_library(frame.call->module) && !is_python_binary(frame.call->module)) return;
  }
}

void PythonPlumbing::hide_compiled_bytecode(CallStack& stack) {
  static const auto compiled = std::make_shared<const Call>(Call{
      .name = "[compiled bytecode]", .language = Language::Python, .jit = true, .internal = true});
  bool follows_loop = false;
  for (StackFrame& frame : stack.frames) {
    const Call& call = *frame.call;
    if (call.symbol.starts_with("py::jit") ||
        (follows_loop && !call.named && call.binary.empty())) {
      frame.call = compiled;
    } else {
      follows_loop = is_evaluation_loop(call.symbol) || is_opcode_function(call.symbol) ||
                     (follows_loop && call.symbol.starts_with("_PyJIT"));
    }
  }
}

}  // namespace hotline
