#include "runtimes/cpython/late_read/call_votes.h"

#include <algorithm>

namespace hotline {

const CallContext* CallVotes::decide(const CallSignature& call, const Vote& vote) {
  constexpr size_t most_candidates = 16;
  constexpr size_t least_votes = 8;
  Tally& tally = tallies_.get(call.place, [&] { return Tally{.callee = call.callee}; });
  // If calls of different functions leave the same bytes on the stack, then unchanged bytes do not
  // show that it is the same call.
  tally.has_other_callees |= call.callee != tally.callee;
  if (tally.has_other_callees) return nullptr;

  ++tally.samples;
  const CallContext* found = vote.context;
  size_t votes_of_found = 0;
  if (found != nullptr) {
    ++tally.total;
    auto known = std::ranges::find(tally.candidates, found, &Candidate::context);
    if (known == tally.candidates.end() && tally.candidates.size() < most_candidates) {
      known = tally.candidates.insert(known, {found});
    }
    if (known != tally.candidates.end()) {
      votes_of_found = ++known->votes;
      known->firm_votes += vote.has_volatile_caller ? 0 : 1;
    }
  }
  // If over a quarter of the reads find the call ended, it is so short that the others may have
  // found its next repetition, from another caller. A volatile caller can even keep step with the
  // parts of a read, and then all of its votes go to the same wrong chain.
  const bool is_long = 4 * tally.total >= 3 * tally.samples;
  // A few votes are wrong: the read came just as the next call began, before that had overwritten
  // the stack. So 98% of the votes win, and a chain with a quarter of another's is not believed.
  for (const auto& [context, votes, firm_votes] : tally.candidates) {
    const bool has_enough = (is_long ? votes : firm_votes) >= least_votes;
    if (has_enough && 50 * votes >= 49 * tally.total) return context;
    if (votes >= 4 * votes_of_found) found = nullptr;
  }
  return is_long && !vote.has_volatile_caller && !vote.is_late ? found : nullptr;
}

}  // namespace hotline
