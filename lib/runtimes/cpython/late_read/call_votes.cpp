#include "runtimes/cpython/late_read/call_votes.h"

#include <algorithm>

namespace hotline {

const CallContext* CallVotes::vote(const CallSignature& call, const CallContext* found,
                                   bool needs_majority) {
  constexpr size_t most_contexts = 16;
  constexpr size_t least_votes = 8;
  Tally& tally = tallies_.get(call.place, [&] { return Tally{.callee = call.callee}; });
  // If calls of different functions leave the same bytes on the stack, then unchanged bytes do not
  // show that it is the same call.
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
  // A few votes are wrong: the read came just as the next call began, before that had overwritten
  // the stack. So 98% of the votes win, and a chain with a quarter of another's is not believed.
  for (const auto& [context, votes] : tally.votes) {
    if (votes >= least_votes && 50 * votes >= 49 * tally.total) return context;
    if (votes >= 4 * votes_of_found) found = nullptr;
  }
  // If over a quarter of the reads find the call ended, it is so short that the others may have
  // found its next repetition, from another caller.
  return !needs_majority && 4 * tally.total >= 3 * tally.samples ? found : nullptr;
}

}  // namespace hotline
