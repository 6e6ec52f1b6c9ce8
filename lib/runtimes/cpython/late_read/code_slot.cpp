#include "runtimes/cpython/late_read/code_slot.h"

#include <algorithm>
#include <optional>

namespace hotline {
namespace {

bool is_among(Address word, std::span<const CodeId> candidates) {
  return std::ranges::count(candidates, word, &CodeId::address) > 0;
}

}  // namespace

Address CodeSlot::learn_and_choose(std::span<const Address> words,
                                   std::span<const CodeId> candidates) {
  counts_.resize(std::max(counts_.size(), words.size()));
  std::optional<size_t> best;
  bool is_tie = false;
  for (size_t slot = 0; slot < words.size(); ++slot) {
    if (!is_among(words[slot], candidates)) continue;
    const uint64_t count = ++counts_[slot];
    if (!best || count > counts_[*best]) {
      best = slot;
      is_tie = false;
    } else if (count == counts_[*best] && words[slot] != words[*best]) {
      is_tie = true;
    }
  }
  return best && !is_tie ? words[*best] : Address();
}

bool CodeSlot::has_one_of(std::span<const Address> words,
                          std::span<const CodeId> candidates) const {
  const auto slot = static_cast<size_t>(std::ranges::max_element(counts_) - counts_.begin());
  return slot < words.size() && is_among(words[slot], candidates);
}

}  // namespace hotline
