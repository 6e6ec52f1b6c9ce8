#include "runtimes/numba/dispatch.h"

#include <span>

#include "base/text.h"
#include "runtimes/overhead.h"

namespace hotline {
namespace {

bool is_numba_dispatcher(const Call& call) {
  return call.internal && call.module.starts_with("_dispatcher.") &&
         contains(call.binary, "/numba/");
}

// The dispatcher also calls the overload that it has chosen, and the compiler if there is none.
// `callees` are the frames below it.
bool is_choosing_overload(std::span<const StackFrame> callees) {
  for (const StackFrame& frame : callees) {
    const Call& call = *frame.call;
    // It leaves the types that it has no quick way to tell, such as lists, to Python code.
    if (call.language == Language::Python) return call.name.ends_with("typeof_pyval");
    // Code without a file has been generated, whether or not it has a name yet.
    if (call.jit || (call.binary.empty() && call.module != "vdso")) return false;
  }
  return true;
}

// NumPy tells the types of arrays and scalars, and Numba's Python code those of other values.
bool finds_types(const Call& call) {
  return call.language == Language::Native || call.module.starts_with("numba.") ||
         call.module == "functools";
}

class NumbaDispatchRuntime final : public Runtime {
 public:
  void weave(const Process& /*process*/, const UnwoundSample& /*sample*/,
             CallStack& stack) override {
    for (size_t index = 0; index < stack.frames.size(); ++index) {
      if (!is_numba_dispatcher(*stack.frames[index].call) ||
          !is_choosing_overload(std::span(stack.frames).subspan(index))) {
        continue;
      }
      insert_marker(Overhead::Dispatch, index, stack);
      hide_under_marker(std::span(stack.frames).subspan(index + 1), internal_, finds_types);
      return;
    }
  }

 private:
  InternalCopies internal_;
};

}  // namespace

std::unique_ptr<Runtime> make_numba_dispatch_runtime() {
  return std::make_unique<NumbaDispatchRuntime>();
}

}  // namespace hotline
