#include "runtimes/cpython/late_read/call_votes.h"

#include <algorithm>

namespace hotline {

const CallContext* CallVotes::vote(const CallSignature& call, const CallContext* found,
                                   bool needs_lead) {
  constexpr size_t most_contexts = 16;
  constexpr size_t least_votes = 8;
  Tally& tally = tallies_.get(call.place, [&] { return Tally{.callee = call.callee}; });
  // If calls of different functions leave the same bytes, finding them proves nothing.
  tally.has_other_callees |= call.callee != tally.callee;
  if (tally.has_other_callees) return nullptr;

  ++tally.samples;
  size_t votes_of_found = 0;
  if (found != nullptr) {
    ++tally.total;
    auto known = std::ranges::find(tally.votes, found, [](auto& entry) { return entry.first; });
    if (known == tally.votes.end() && tally.votes.size() < most_contexts) {
      known = tally.votes.emplace(known, found, 0);
    }
    if (known != tally.votes.end()) votes_of_found = ++known->second;
  }
  // A stray vote comes from a read just as the next call begins, before it has overwritten the
  // stack.
  for (const auto& [context, votes] : tally.votes) {
    if (votes >= least_votes && 50 * votes >= 49 * tally.total) return context;
    if (votes >= 4 * votes_of_found) found = nullptr;
  }
  // Where reads often find the call ended, those that do not may have found the next one like it.
  return !needs_lead && 4 * tally.total >= 3 * tally.samples ? found : nullptr;
}

}  // namespace hotline
