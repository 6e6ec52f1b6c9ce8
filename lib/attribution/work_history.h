#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "attribution/launch_history.h"
#include "attribution/stack.h"
#include "base/hash_map.h"

namespace hotline {

// A hash that stands for a function as a part of one body's work.
enum class FunctionId : uint64_t {};

// What one sample of a parallel region was running.
struct RegionWork {
  FunctionId body{};
  std::vector<FunctionId> callees;  // Each once.
};

// Which functions a launcher runs for its own share of the work, at each site.
//
// Two sites that take turns in step with the sampling clock look like long regions, as a wheel
// looks slow under a strobe light, and LaunchHistory trusts them. A worker, sampled at another
// phase, then gives itself away by running what the launcher only ever runs at the other site.
class WorkHistory {
 public:
  // `callers` is the site's stack.
  void add(SiteId site, const Stack& callers, const RegionWork& work);
  // If the launcher has run a part of this work often, yet never at `site`, the stack of the site
  // at which it last did. Otherwise null.
  Stack site_instead_of(SiteId site, const RegionWork& work) const;

 private:
  struct Function {
    uint64_t samples = 0;
    Stack last_site;
  };

  HashMap<FunctionId, Function> functions_;
  HashMap<std::pair<SiteId, FunctionId>, uint64_t> samples_at_site_;
};

}  // namespace hotline
