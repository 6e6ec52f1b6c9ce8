#pragma once

#include <array>
#include <map>

#include "base/clock.h"
#include "process/code_region.h"

namespace hotline {

// The code of one process at the moment that the event stream has reached. JIT regions lie over
// the kernel's mappings, so they stay when the mapping under them grows or changes protection.
// Where a JIT tells of the same code in several ways, the richest shows.
class AddressSpace {
 public:
  // Puts `region` over what was there; a partly covered region keeps its rest.
  void add(CodeRegion region);
  // The same for a file's code whose image may be another build's until `time`. Up to then the
  // region has no image, and shows the offsets in its file, which start at `offset`.
  void add_from(Timestamp time, CodeRegion region, FileOffset offset);
  // Gives regions the images that are valid at `time`.
  void advance_to(Timestamp time);
  // Whether this very mapping has been added, and nothing over it.
  bool has_mapping(const CodeRegion& region) const;

  // Withdraws the JIT regions in `range` that show `image`.
  void remove_jit_code(AddressRange range, const CodeImage& image);
  bool has_jit_code(AddressRange range) const;
  size_t jit_region_count() const;

  // Null outside executable memory. The pointer holds until the next change.
  const CodeRegion* find(Address address) const;

  // By start address.
  using Regions = std::map<Address, CodeRegion>;
  const Regions& mappings() const { return mappings_; }
  const Regions& jit_objects() const {
    return jit_layers_[static_cast<size_t>(CodeRegion::Detail::Object)];
  }

 private:
  Regions mappings_;
  std::map<Timestamp, Regions> waiting_;  // By the time from which their images are valid.
  std::array<Regions, 3> jit_layers_;     // By CodeRegion::Detail.
};

}  // namespace hotline
