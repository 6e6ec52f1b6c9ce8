#pragma once

#include <cstddef>
#include <map>

#include "base/clock.h"
#include "process/address_space.h"

namespace hotline {

// We read a JIT's announcements as they are now, but the samples that we are naming are a little
// older. This class holds back each change to a process's JIT code until the samples reach its
// time.
class CodeTimeline {
 public:
  // Ten times what a large Java server holds, and some 300 MB of our memory.
  static constexpr size_t max_regions = 1'000'000;

  void announce(CodeRegion region, Timestamp time, AddressSpace& code);
  void withdraw(CodeRegion region, Timestamp time, AddressSpace& code);
  // Makes the changes up to `time`.
  void advance(Timestamp time, AddressSpace& code);

  Timestamp reached() const { return reached_; }
  // Counts the changes made.
  uint64_t version() const { return version_; }
  // Counts the announcements that came while `max_regions` were live.
  uint64_t refused() const { return refused_; }

 private:
  struct Change {
    CodeRegion region;
    bool is_withdrawal = false;
  };

  void schedule(Change change, Timestamp time, AddressSpace& code);
  void make(Change change, AddressSpace& code);
  void make_earliest(AddressSpace& code);

  std::multimap<Timestamp, Change> pending_;  // Changes of equal time keep their order.
  Timestamp reached_;
  uint64_t version_ = 0;
  uint64_t refused_ = 0;
};

}  // namespace hotline
