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

// Takes in the objects of one source: checks them, bounds their memory, and counts the rejects.
class ObjectLoader {
 public:
  // Numba's and Julia's largest are a few megabytes.
  static constexpr size_t max_object_size = size_t{64} << 20;
  static constexpr size_t max_total_size = size_t{1} << 30;
  // Or a list whose entries all name one large, damaged object would be read for hours.
  static constexpr size_t max_wasted_size = size_t{1} << 30;

  // `origin` completes "an object in ...".
  explicit ObjectLoader(std::string origin) : origin_(std::move(origin)) {}

  // Asks for room to copy or inflate an object. Until load() finds code in it, that is waste.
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

// Spreads whole walks of a table in a target's memory over the polls, so that their cost for each
// poll does not grow with the table.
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
