#pragma once

#include <span>
#include <vector>

#include "recorder/memory/ledger_entry.h"
#include "recorder/memory/run_finder.h"

namespace hotline {

// Knows which stack first touched each part of one process's resident memory.
//
// Only some page faults are sampled, so the rest is inferred from their addresses. In this order:
//
// 1. A Sweep of huge pages and a run of small ones take their ranges, whoever had those before.
//    Any other spaced sample takes 2 MB around or near it. Later ones override earlier ones. A
//    sweep that has no sample is [unplaced].
// 2. What was resident in the last snapshot stays with its holder, but for the small remnants of a
//    sweep that has been freed.
// 3. New memory goes to the nearest sample in its mapping, if that is close, or one of many that
//    lie scattered, or if the mapping is small.
// 4. In a forked child, it goes to the holder of that address in the parent.
// 5. A large range without faults goes to a line whose block realloc() has moved there, or to the
//    one that was in a system call, as for read(), or to one that has faults on both sides of it.
//    A small one goes to a neighbour that is growing.
// 6. A small mapping without any sample goes to the holder of the nearest one of the same size.
class PageLedger {
 public:
  // For memory whose faults came before the recording.
  void start_with(const ResidentPages& pages, const Holder& holder);
  // The samples are those since the last update, in time order. `parent` may be null.
  void update(const ResidentPages& pages, std::span<const TouchSample> as_sampled,
              const PageLedger* parent);

  // Removes the samples that the last update has used up. Its scan began at `scanned`.
  void keep_for_next_update(std::vector<TouchSample>& samples, Timestamp scanned) const;
  // In the order of their addresses.
  std::span<const LedgerEntry> entries() const { return entries_; }

 private:
  std::vector<LedgerEntry> entries_;
  RunFinder run_finder_;
};

}  // namespace hotline
