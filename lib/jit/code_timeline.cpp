#include "jit/code_timeline.h"

#include <algorithm>
#include <utility>

namespace hotline {
namespace {

// A JIT compiles far fewer functions while the samples catch up, but a file can list any number.
constexpr size_t max_pending_changes = 16'384;

}  // namespace

void CodeTimeline::announce(CodeRegion region, Timestamp time, AddressSpace& code) {
  // Most times are estimates. Code that replaces nothing cannot give a sample a wrong name, so add
  // it at once. Schedule it as well, so that earlier changes that are still pending do not end up
  // covering it.
  if (time > reached_ && !code.has_jit_code(region.range)) make({.region = region}, code);
  schedule({.region = std::move(region)}, time, code);
}

void CodeTimeline::withdraw(CodeRegion region, Timestamp time, AddressSpace& code) {
  schedule({.region = std::move(region), .is_withdrawal = true}, time, code);
}

void CodeTimeline::advance(Timestamp time, AddressSpace& code) {
  reached_ = std::max(reached_, time);
  while (!pending_.empty() && pending_.begin()->first <= reached_) make_earliest(code);
}

void CodeTimeline::schedule(Change change, Timestamp time, AddressSpace& code) {
  if (time <= reached_) return make(std::move(change), code);
  pending_.emplace_hint(pending_.end(), time, std::move(change));
  if (pending_.size() > max_pending_changes) make_earliest(code);
}

void CodeTimeline::make(Change change, AddressSpace& code) {
  if (change.is_withdrawal) {
    code.remove_jit_code(change.region.range, *change.region.image);
  } else if (code.jit_region_count() < max_regions) {
    code.add(std::move(change.region));
  } else {
    ++refused_;
    return;
  }
  ++version_;
}

void CodeTimeline::make_earliest(AddressSpace& code) {
  make(std::move(pending_.extract(pending_.begin()).mapped()), code);
}

}  // namespace hotline
