#include "recorder/marker_tally.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/format.h>

#include "profile/frame.h"

namespace hotline {
namespace {

// A smaller share changes no result. Nor does one within the sampling error of a line's share,
// which is at most 1 / sqrt(samples), at two standard errors.
double least_share_with_a_note(uint64_t samples) {
  return std::max(0.02, 1 / std::sqrt(static_cast<double>(std::max(samples, 1UL))));
}

constexpr MarkerCause stack_copy_was_too_short{
    markers::truncated, "the stack was deeper than its copy, and the rest may have changed",
    "A higher -F keeps up with callers that take quicker turns. Stacks are cut at about 0.5 MB."};
constexpr MarkerCause walk_found_no_caller{
    markers::truncated, "the walk met code that it could not unwind",
    "`hotline tree --focus truncated PROFILE` shows where the walks end."};
constexpr MarkerCause stack_was_not_read{markers::truncated, "the thread's stack could not be read",
                                         "Without root, sleeps of under about 0.05 ms, or more on "
                                         "a busy machine, are counted without their stack."};

}  // namespace

void MarkerTally::count(const CallStack& stack, bool outran_copy, uint64_t weight) {
  total_ += weight;
  ++samples_;
  const auto is_shown_marker = [&](const StackFrame& frame) {
    return !frame.call->internal && frame.call->name == stack.marker_cause->marker;
  };
  if (stack.marker_cause != nullptr && std::ranges::any_of(stack.frames, is_shown_marker)) {
    add(*stack.marker_cause, weight);
  }
  if (!stack.truncated) return;
  if (stack.frames.empty()) {
    add(stack_was_not_read, weight);
  } else {
    add(outran_copy ? stack_copy_was_too_short : walk_found_no_caller, weight);
  }
}

void MarkerTally::add(const MarkerCause& cause, uint64_t weight) {
  const auto known = std::ranges::find(weights_, &cause, [](auto& entry) { return entry.first; });
  (known != weights_.end() ? *known : weights_.emplace_back(&cause, 0)).second += weight;
}

std::vector<Advice> MarkerTally::advice(std::string_view fix_for_short_copies) const {
  auto sorted = weights_;
  std::ranges::sort(sorted, std::greater(), [](auto& entry) { return entry.second; });
  std::vector<Advice> notes;
  for (const auto& [cause, weight] : sorted) {
    const double share = static_cast<double>(weight) / static_cast<double>(std::max(total_, 1UL));
    if (share < least_share_with_a_note(samples_)) break;
    // The summary gives the marker's share of the run, which has time that is in no sample too.
    double with_marker = 0;
    for (const auto& [other, its_weight] : sorted) {
      if (other->marker == cause->marker) with_marker += static_cast<double>(its_weight);
    }
    const double part = static_cast<double>(weight) / with_marker;
    const std::string how_many = part < 0.9 ? fmt::format("{:.0f}% of them ", 100 * part) : "";
    const bool was_shortened = cause == &stack_copy_was_too_short && !fix_for_short_copies.empty();
    notes.push_back(
        {fmt::format("some stacks have {}, {}because {}", cause->marker, how_many, cause->cause),
         std::string(was_shortened ? fix_for_short_copies : cause->fix)});
  }
  return notes;
}

}  // namespace hotline
