#include "sampling/drain/repetition.h"

#include <absl/hash/hash.h>

namespace hotline {
namespace {

// The thread, the depth of its stack, the page of its machine code, and its interpreter's calls.
size_t place_of(pid_t tid, const Sample& sample) {
  constexpr uint64_t code_page = 4096;
  size_t place =
      absl::HashOf(tid, sample.registers.sp(), sample.registers.pc().value() / code_page);
  for (const InterpreterFrame& frame : sample.interpreter.frames) {
    const bool is_innermost = &frame == sample.interpreter.frames.data();
    place =
        absl::HashOf(place, frame.code, frame.code_identity, is_innermost ? 0 : frame.instruction);
  }
  return place;
}

}  // namespace

bool Repetition::repeats(const Event& event) {
  if (std::holds_alternative<CpuTimeUsed>(event.what)) return true;
  const auto* sample = std::get_if<Sample>(&event.what);
  if (const auto* side = std::get_if<SideSample>(&event.what)) sample = &side->sample;
  // In the kernel a thread may be taking memory, whose growth the recorder reads after each batch.
  if (sample == nullptr || (!sample->off_cpu && !sample->kernel_frames.empty())) return false;

  if (event.time >= next_second_) {
    older_places_.swap(places_);
    places_.clear();
    if (event.time >= next_second_ + std::chrono::seconds(1)) older_places_.clear();
    next_second_ = event.time + std::chrono::seconds(1);
  }
  const size_t place = place_of(event.tid, *sample);
  return !places_.insert(place).second || older_places_.contains(place);
}

}  // namespace hotline
