#include "recorder/repeated_samples.h"

#include <algorithm>

#include <absl/hash/hash.h>
#include <absl/strings/string_view.h>

#include "base/text.h"

namespace hotline {
namespace {

// Any other late read is new evidence of the thread's callers, and must be weighed.
bool may_repeat(const Sample& sample) {
  const InterpreterStack& read = sample.interpreter;
  return sample.kernel_frames.empty() && read.tasks.empty() &&
         (read.is_repeated() || read.delay == Duration());
}

// Other code may get its name later.
bool has_image(const NativeFrame& frame) { return frame.region != nullptr && frame.region->image; }

}  // namespace

std::optional<Bytes> RepeatedSamples::stack_within_call(const Event& event) {
  const auto thread = threads_.find(event.tid);
  if (thread == threads_.end()) return std::nullopt;
  const auto& sample = std::get<Sample>(event.what);
  // Other callers may leave the same bytes, so after any others the frames must be shown anew.
  if (thread->second.read != sample.interpreter.frames) {
    threads_.erase(thread);
    return std::nullopt;
  }
  const auto [start, end] = thread->second.suspended;
  const Address sp = sample.registers.sp();
  if (!may_repeat(sample) || start < sp || end - sp > sample.stack.size()) return std::nullopt;
  return Bytes(sample.stack).first(start - sp);
}

size_t RepeatedSamples::fingerprint_of(const Event& event, const NativeStack& walk) const {
  const auto& sample = std::get<Sample>(event.what);
  const auto& [read, suspended, serial] = threads_.at(event.tid);
  const std::string_view outer =
      text_of(slice(sample.stack, suspended.start - sample.registers.sp(), suspended.size()));
  // Debian's Abseil would hand a std::string_view to std::hash, which is slower.
  size_t hash = absl::HashOf(serial, absl::string_view(outer.data(), outer.size()));
  for (const NativeFrame& frame : walk.frames) {
    if (frame.stack.start > suspended.start) break;
    hash = absl::HashOf(hash, frame.pc, frame.stack.start,
                        has_image(frame) ? frame.region->image->id() : 0);
    // On Arm, a function without a frame has the stack pointer of its caller.
    if (frame.stack.start == suspended.start) hash = absl::HashOf(hash, frame.preserved);
  }
  // With no frame below the suspended ones, a return address may be in a register.
  for (unsigned number = 0; sample.off_cpu && number < arch::register_count; ++number) {
    hash = absl::HashOf(hash, sample.registers.get(number));
  }
  return hash;
}

void RepeatedSamples::add(const Event& event, const NativeStack& walk, Address suspended,
                          Known known) {
  const auto& sample = std::get<Sample>(event.what);
  if (!may_repeat(sample) || !std::ranges::all_of(walk.frames, has_image)) return;
  const AddressRange range{suspended, walk.frames.back().stack.start};
  if (range.empty() || suspended < sample.registers.sp()) return;  // As on a signal's stack.
  Thread& thread = threads_[event.tid];
  if (thread.suspended != range) thread = {sample.interpreter.frames, range, ++serials_};
  known_.get(fingerprint_of(event, walk), [&] { return std::move(known); });
}

}  // namespace hotline
