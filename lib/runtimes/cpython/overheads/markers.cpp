#include "runtimes/cpython/overheads/markers.h"

#include <span>

#include "base/text.h"
#include "profile/known_libraries.h"
#include "runtimes/overhead.h"

namespace hotline {
namespace {

// The GIL is a mutex with a condition variable, and on Linux the interpreter has no other use for
// either: its locks are semaphores. So these calls show the GIL's code in a stripped binary too.
bool is_gil_operation(const Call& call) {
  return is_c_library(call.module) &&
         (contains(call.symbol, "pthread_cond_") || contains(call.symbol, "pthread_mutex_lock") ||
          contains(call.symbol, "pthread_mutex_unlock"));
}

bool is_collector_marker(const Call& call) {
  return call.language == Language::Marker && call.name == marker_of(Overhead::Gc)->name;
}

}  // namespace

void mark_python_collector(std::vector<Call>& calls) {
  calls.insert(calls.begin(), *marker_of(Overhead::Gc));
}

void mark_python_overheads(CallStack& stack, AddressRange interpreter_code,
                           InternalCopies& internal) {
  for (size_t index = 1; index < stack.frames.size(); ++index) {
    const StackFrame& caller = stack.frames[index - 1];
    const Call& call = *stack.frames[index].call;
    if (!call.internal && caller.call->internal && interpreter_code.contains(caller.pc) &&
        is_gil_operation(call)) {
      insert_marker(Overhead::Gil, index, stack);
    } else if (!is_collector_marker(call)) {
      continue;
    }
    hide_under_marker(std::span(stack.frames).subspan(index + 1), internal);
  }
}

}  // namespace hotline
