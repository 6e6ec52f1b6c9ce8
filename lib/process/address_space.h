#pragma once

#include <array>
#include <map>

#include "base/clock.h"
#include "process/code_region.h"

namespace hotline {

// The executable memory of one process, as it was at the time of the event being handled. JIT
// regions are kept apart from the kernel's mappings, so they survive when the mapping under them
// grows or changes protection. If a JIT announces the same code in several ways, find() returns the
// one with the most detail.
class AddressSpace {
 public:
  // Replaces whatever was in the region's range. A region that is partly covered keeps the rest.
  void add(CodeRegion region);
  // The same, for a file that changed at `time`, so that earlier samples may be of another build.
  // Until then the region has no image, and its addresses show as file offsets from `offset` on.
  void add_from(Timestamp time, CodeRegion region, FileOffset offset);
  // Gives regions the images that are valid at `time`.
  void advance_to(Timestamp time);
  // Whether exactly this mapping has been added, and nothing has replaced it since.
  bool has_mapping(const CodeRegion& region) const;

  // Removes the JIT regions in `range` whose code is that of `image`.
  void remove_jit_code(AddressRange range, const CodeImage& image);
  bool has_jit_code(AddressRange range) const;
  size_t jit_region_count() const;

  // Null outside executable memory. The pointer holds until the next change.
  const CodeRegion* find(Address address) const;

  // Grows with each change.
  uint64_t version() const { return version_; }

  // By start address.
  using Regions = std::map<Address, CodeRegion>;
  const Regions& mappings() const { return mappings_; }
  const Regions& jit_objects() const {
    return jit_layers_[static_cast<size_t>(CodeRegion::Detail::Object)];
  }

 private:
  Regions mappings_;
  std::map<Timestamp, Regions> pending_images_;  // By the time from which their images are valid.
  std::array<Regions, 3> jit_layers_;            // By CodeRegion::Detail.
  uint64_t version_ = 0;
};

}  // namespace hotline
