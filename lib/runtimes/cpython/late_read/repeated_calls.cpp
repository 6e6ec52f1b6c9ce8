#include "runtimes/cpython/late_read/repeated_calls.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include <absl/hash/hash.h>

namespace hotline {

std::optional<size_t> RepeatedCalls::fingerprint_of(const UnwoundSample& sample,
                                                    const CallStack& stack,
                                                    AddressRange interpreter_code) {
  if (!sample.sample().interpreter.is_shared || stack.truncated || sample.last_sampled_frame) {
    return std::nullopt;
  }
  const NativeOutline native(sample, stack, interpreter_code);
  const std::vector<NativeOutline::Loop>& loops = native.loops();
  if (loops.empty() || native.is_interpreting(loops.back().frame)) return std::nullopt;
  size_t hash = 0;
  for (size_t loop = 0; loop < loops.size(); ++loop) {
    hash = absl::HashOf(hash, loops[loop].frame, loops[loop].registers, native.callee_of(loop),
                        native.suspended_bytes(loop));
  }
  return hash;
}

std::optional<RepeatedCalls::Known>& RepeatedCalls::known_of(pid_t tid) {
  return threads_.get(tid, [] { return std::nullopt; });
}

const std::vector<PlacedCalls>* RepeatedCalls::find(const Event& sample,
                                                    std::optional<size_t> fingerprint) {
  std::optional<Known>& known = known_of(sample.tid);
  // Other callers may leave the same bytes, so after any others the frames must be shown anew.
  if (known && known->read != std::get<Sample>(sample.what).interpreter.frames) known.reset();
  return known && known->fingerprint == fingerprint ? &known->placed : nullptr;
}

void RepeatedCalls::add(const Event& sample, size_t fingerprint,
                        std::span<const PythonFrame> frames, std::vector<PlacedCalls> placed) {
  const std::vector<InterpreterFrame>& read = std::get<Sample>(sample.what).interpreter.frames;
  auto calls = placed | std::views::transform(&PlacedCalls::calls) | std::views::join;
  const auto call_of = [](const PythonFrame& frame) { return frame.site.call; };
  if (frames.size() == read.size() &&
      std::ranges::equal(calls, frames, is_same_line, {}, call_of)) {
    known_of(sample.tid) = Known{read, fingerprint, std::move(placed)};
  }
}

}  // namespace hotline
