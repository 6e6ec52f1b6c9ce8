#pragma once

#include <memory>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "process/process.h"

namespace hotline {

// One way in which one process announces generated code.
class JitSource {
 public:
  virtual ~JitSource() = default;

  // Reads what has been announced since the last poll.
  virtual void poll(const Process& process) = 0;
  // Puts into `code` what came to be up to `time`, and takes out what ceased to. Cheap when there
  // is nothing to do: it runs for every sample.
  virtual void advance(Timestamp time, AddressSpace& code) = 0;
  // The source of a child that has just forked off, or null if the child announces afresh.
  virtual std::unique_ptr<JitSource> fork() const = 0;
  virtual std::vector<Advice> advice() const = 0;
};

}  // namespace hotline
