#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "base/bounded_cache.h"
#include "runtimes/cpython/late_read/placement.h"

namespace hotline {

// Saves placing the same frames again and again for a thread that stays in native calls from one
// line. Once a sample has been shown to have the frames of its read, so has each later one that
// shares an equal read, and whose loops have not changed by a byte.
class RepeatedCalls {
 public:
  // A hash of all that a sample's loops show. Nothing unless it shares its read and is in a native
  // call. Take it before Python's frames are put into `stack`.
  static std::optional<size_t> fingerprint_of(const UnwoundSample& sample, const CallStack& stack,
                                              AddressRange interpreter_code);

  // Must see every sample. Null unless it repeats one that was added.
  const std::vector<PlacedCalls>* find(const Event& sample, std::optional<size_t> fingerprint);
  // `frames` are those of its read.
  void add(const Event& sample, size_t fingerprint, std::span<const PythonFrame> frames,
           std::vector<PlacedCalls> placed);

 private:
  struct Known {
    std::vector<InterpreterFrame> read;
    size_t fingerprint = 0;
    std::vector<PlacedCalls> placed;
  };

  std::optional<Known>& known_of(pid_t tid);

  BoundedCache<pid_t, std::optional<Known>> threads_{max_interpreter_threads};
};

}  // namespace hotline
