#include "recorder/deep_stack_history.h"

namespace hotline {
namespace {

// A chain that only one read shows means that the thread changes callers faster than it is sampled.
// Trusting it again only after this many reads keeps wrong callers to about 0.2%.
constexpr size_t reads_to_regain_trust = 200;
// The first read above a place has nothing to be compared with. It is taken at its word if it came
// this soon after the sample.
constexpr Duration prompt_delay = std::chrono::milliseconds(10);

}  // namespace

bool DeepStackHistory::confirms(Address place, size_t hash, Timestamp sampled, Duration delay) {
  const Timestamp read = sampled + delay;
  Chain& chain =
      chains_.get(place, [&] { return Chain{hash, delay <= prompt_delay ? sampled : read}; });
  if (chain.hash != hash) {
    if (chain.reads == 1) reads_until_trusted_ = reads_to_regain_trust;
    chain = {hash, read};
  }
  ++chain.reads;
  if (delay == Duration()) return true;  // The thread was asleep throughout.
  if (reads_until_trusted_ > 0) --reads_until_trusted_;
  return reads_until_trusted_ == 0 && chain.known_since <= sampled;
}

}  // namespace hotline
