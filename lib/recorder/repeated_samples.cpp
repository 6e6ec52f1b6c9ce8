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

// Debian's Abseil would hand a std::string_view to std::hash, which is slower.
size_t hash_of(const Sample& sample, AddressRange part) {
  const std::string_view bytes =
      text_of(slice(sample.stack, part.start - sample.registers.sp(), part.size()));
  return absl::HashOf(absl::string_view(bytes.data(), bytes.size()));
}

// `outer` stands for all from `suspended` up.
size_t fingerprint_of(const Sample& sample, const NativeStack& walk, Address suspended,
                      size_t outer) {
  size_t hash = outer;
  for (const NativeFrame& frame : walk.frames) {
    if (frame.stack.start > suspended) break;
    hash = absl::HashOf(hash, frame.pc, frame.stack.start,
                        has_image(frame) ? frame.region->image->id() : 0);
    // On Arm, a function without a frame has the stack pointer of its caller.
    if (frame.stack.start == suspended) hash = absl::HashOf(hash, frame.preserved);
  }
  // With no frame below the suspended ones, a return address may be in a register.
  for (unsigned number = 0; sample.off_cpu && number < arch::register_count; ++number) {
    hash = absl::HashOf(hash, sample.registers.get(number));
  }
  return hash;
}

}  // namespace

const RepeatedSamples::Thread* RepeatedSamples::thread_that_may_repeat(const Event& event) {
  const auto thread = threads_.find(event.tid);
  if (thread == threads_.end()) return nullptr;
  const auto& sample = std::get<Sample>(event.what);
  // Other callers may leave the same bytes, so after any others the frames must be shown anew.
  if (thread->second.read != sample.interpreter.frames) {
    threads_.erase(thread);
    return nullptr;
  }
  const auto [start, end] = thread->second.suspended;
  const Address sp = sample.registers.sp();
  const bool fits = start >= sp && end - sp <= sample.stack.size();
  return fits && may_repeat(sample) ? &thread->second : nullptr;
}

const RepeatedSamples::Known* RepeatedSamples::find(const Event& event, uint64_t code_version,
                                                    Walker walk) {
  const Thread* const thread = thread_that_may_repeat(event);
  if (thread == nullptr) return nullptr;
  const auto& sample = std::get<Sample>(event.what);
  const Address pc = sample.registers.pc();
  const AddressRange inner{sample.registers.sp(), thread->suspended.start};
  const size_t outer = absl::HashOf(thread->serial, hash_of(sample, thread->suspended));
  const auto fingerprint_with = [&](const Registers& registers,
                                    Unwinder::Rules rules = Unwinder::Rules::All) {
    const NativeStack& frames = walk(registers, Bytes(sample.stack).first(inner.size()), rules);
    return fingerprint_of(sample, frames, inner.end, outer);
  };
  if (sample.off_cpu) return known_.find(fingerprint_with(sample.registers));

  // Most walks need only these two registers, and then hold whatever a loop does with the others.
  const size_t place = absl::HashOf(outer, hash_of(sample, inner), pc, inner.start, code_version);
  const Known* const known = known_.find(fingerprints_.get(place, [&] {
    Registers bare;
    bare.set(arch::program_counter, pc.value());
    bare.set(arch::stack_pointer, inner.start.value());
    return fingerprint_with(bare, Unwinder::Rules::OnlyCfi);
  }));
  return known != nullptr ? known : known_.find(fingerprint_with(sample.registers));
}

void RepeatedSamples::add(const Event& event, const NativeStack& walk, Address suspended,
                          Known known) {
  const auto& sample = std::get<Sample>(event.what);
  if (!may_repeat(sample) || !std::ranges::all_of(walk.frames, has_image)) return;
  const AddressRange range{suspended, walk.frames.back().stack.start};
  if (range.empty() || suspended < sample.registers.sp()) return;  // As on a signal's stack.
  Thread& thread = threads_[event.tid];
  if (thread.suspended != range) thread = {sample.interpreter.frames, range, ++serials_};
  const size_t outer = absl::HashOf(thread.serial, hash_of(sample, range));
  known_.get(fingerprint_of(sample, walk, suspended, outer), [&] { return std::move(known); });
}

}  // namespace hotline
