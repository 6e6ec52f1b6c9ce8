#pragma once

#include <map>

#include "process/code_region.h"

namespace hotline {

// The code of one process at the moment that the event stream has reached. JIT regions lie over
// the kernel's mappings, so they stay when the mapping under them grows or changes protection.
class AddressSpace {
 public:
  // Puts `region` over what was there; a partly covered region keeps its rest.
  void add(CodeRegion region);
  // Withdraws the JIT regions in `range` that show `image`.
  void remove_jit_code(AddressRange range, const CodeImage& image);

  // Null outside executable memory. The pointer holds until the next change.
  const CodeRegion* find(Address address) const;

  // By start address.
  using Regions = std::map<Address, CodeRegion>;
  const Regions& mappings() const { return mappings_; }

 private:
  Regions mappings_;
  Regions jit_code_;
};

}  // namespace hotline
