#pragma once

#include <memory>

#include "base/bounded_cache.h"
#include "runtimes/call.h"

namespace hotline {

// Hides a frame that is plumbing in this stack, though it is not in every stack.
class InternalCopies {
 public:
  void hide(StackFrame& frame) {
    if (frame.call->internal) return;
    frame.call = copies_.get(frame.call, [&] {
      auto copy = std::make_shared<Call>(*frame.call);
      copy->internal = true;
      return copy;
    });
  }

 private:
  BoundedCache<SharedCall, SharedCall> copies_{4096};  // One for each call site in such plumbing.
};

}  // namespace hotline
