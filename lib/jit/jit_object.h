#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "jit/jit_source.h"

namespace hotline {

// Our copy of an ELF object that a JIT has loaded. Without regions it stands for one that was
// skipped, so that it is not tried again.
struct JitObject {
  std::vector<CodeRegion> regions;
  size_t size = 0;
};

// Loads the objects of one source: checks them, limits their memory, and counts those it skips.
class ObjectLoader {
 public:
  // Numba's and Julia's largest are a few megabytes.
  static constexpr size_t max_object_size = size_t{64} << 20;
  static constexpr size_t max_total_size = size_t{1} << 30;
  // The limit on bytes copied from objects that turn out to hold no code. Without it, a list whose
  // entries all point at one large, damaged object would be read for hours.
  static constexpr size_t max_wasted_size = size_t{1} << 30;

  // `origin` names the source in messages: "skipped 2 of the objects in ORIGIN".
  explicit ObjectLoader(std::string origin) : origin_(std::move(origin)) {}

  // Checks the limits before an object is copied or decompressed. Its size counts as wasted until
  // load() finds code in it.
  Result<void> reserve(uint64_t size);
  Result<std::vector<std::byte>> copy(const TargetMemory& memory, Address address, uint64_t size);

  // Announces the code of the object in `bytes`, or counts why there is none.
  JitObject load(Result<std::vector<std::byte>> bytes, const Poll& poll);
  void unload(const JitObject& object, const Poll& poll);

  std::vector<Advice> advice() const;

 private:
  JitObject skip(const Error& error);

  std::string origin_;
  size_t total_size_ = 0;
  size_t wasted_size_ = 0;
  uint64_t skipped_ = 0;
  std::string first_cause_;
};

// Limits how often a table in a target's memory is walked in full. Each poll earns a fixed number
// of entries, so the mean cost of a poll does not grow with the table.
class WalkBudget {
 public:
  // Whether this poll may walk `entries` entries. Call it in each poll that wants to.
  bool allows(size_t entries, bool is_urgent) {
    saved_ += entries_per_poll;
    if (saved_ < entries && !is_urgent) return false;
    saved_ = 0;
    return true;
  }

 private:
  // An entry costs a system call: some 50 us for each poll.
  static constexpr size_t entries_per_poll = 64;

  size_t saved_ = 0;
};

}  // namespace hotline
