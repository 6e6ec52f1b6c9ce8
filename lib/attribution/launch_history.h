#pragma once

#include <cstdint>
#include <optional>

#include "base/hash_map.h"

namespace hotline {

// Hashes that stand for the stack that starts parallel work, and for the function that does it.
enum class SiteId : uint64_t {};
enum class BodyId : uint64_t { Unknown };

// Judges whether a launcher that two samples in a row show at one site stayed there in between.
//
// It need not have: regions shorter than the sampling period can start and end unseen, and if
// another site launches the same body, a worker's sample does not tell them apart. So the inference
// is tried on the launcher's own samples, each predicted from its neighbours, and is trusted for a
// body only while that nearly always works. Regions that beat against the sampling clock can pass
// that test with runs of a few samples, so the runs must be long too.
class LaunchHistory {
 public:
  // Call for each of one thread's samples inside a region, in order. A sample that finds it waiting
  // shows no body; the result is then the one last seen at that site, if any.
  BodyId add(SiteId site, BodyId body);

  // For BodyId::Unknown, the verdict is on all the thread's regions together.
  bool is_steady(BodyId body) const;

 private:
  struct Record {
    void add(SiteId site);

    uint64_t samples = 0;
    uint64_t switches = 0;    // To another site.
    uint64_t excursions = 0;  // To another site for one sample only.
    std::optional<SiteId> last;
    std::optional<SiteId> before_last;
  };

  HashMap<BodyId, Record> records_;
  HashMap<SiteId, BodyId> bodies_;
  BodyId last_body_ = BodyId::Unknown;
};

}  // namespace hotline
