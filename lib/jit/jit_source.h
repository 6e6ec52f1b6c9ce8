#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "jit/code_timeline.h"
#include "process/process.h"

namespace hotline {

// One look at the sources of a process. What they find happened between `since` and `now`.
struct Poll {
  Process& process;
  CodeTimeline& timeline;
  Timestamp since;
  Timestamp now;
  Timestamp likely;               // The best guess at when something happened that carries no time.
  bool thorough = false;          // Names are missing, so no work may be put off.
  bool seeks_new_sources = true;  // Some code is unclaimed, so a file may have appeared.

  void announce(CodeRegion region, Timestamp time) const {
    timeline.announce(std::move(region), time, process.code);
  }
  void withdraw(CodeRegion region, Timestamp time) const {
    timeline.withdraw(std::move(region), time, process.code);
  }
};

// A JIT's image is laid out as its code is in the process.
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
  // The source of a child that has just forked off, or null if the child announces afresh.
  virtual std::unique_ptr<JitSource> fork() const = 0;
  virtual std::vector<Advice> advice() const = 0;
};

}  // namespace hotline
