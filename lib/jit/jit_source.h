#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "jit/code_timeline.h"
#include "process/process.h"

namespace hotline {

// One round of reading a process's JIT sources. What they find happened between `since` and `now`.
struct Poll {
  Process& process;
  CodeTimeline& timeline;
  Timestamp since;
  Timestamp now;
  Timestamp likely;               // The time to assume for a change that has no timestamp.
  bool thorough = false;          // Samples lack names, so do even the costly checks now.
  bool seeks_new_sources = true;  // Look for files that did not exist before.

  void announce(CodeRegion region, Timestamp time) const {
    timeline.announce(std::move(region), time, process.code);
  }
  void withdraw(CodeRegion region, Timestamp time) const {
    timeline.withdraw(std::move(region), time, process.code);
  }
};

// In a JIT's image, link-time addresses equal run-time addresses.
inline CodeRegion jit_region(std::shared_ptr<CodeImage> image, ImageRange range,
                             CodeRegion::Detail detail) {
  return {.range = {Address(range.start.value()), Address(range.end.value())},
          .origin = CodeRegion::Origin::Jit,
          .image = std::move(image),
          .image_start = range.start,
          .detail = detail};
}

// One way in which one process announces generated code.
class JitSource {
 public:
  virtual ~JitSource() = default;

  // Passes on what has changed since the last poll. Cheap when nothing has: it runs up to a
  // hundred times a second.
  virtual void poll(const Poll& poll) = 0;
  // The source for a child that has just been forked. Null if the child writes a file of its own.
  virtual std::unique_ptr<JitSource> fork() const = 0;
  virtual std::vector<Advice> advice() const = 0;
};

}  // namespace hotline
