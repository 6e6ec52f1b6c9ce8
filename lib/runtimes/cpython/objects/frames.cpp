// The offsets are those of each version's headers, the same on every 64-bit Linux.

#include "runtimes/cpython/objects/frames.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace hotline {
namespace {

struct FrameLayout {
  int32_t globals = 0;
  int32_t locals = 0;  // The value stack follows them.
  // Generators of all three kinds start alike. These count from the end of the object's header.
  int32_t generator_frame = 0;  // Up to 3.10 a pointer to it, and later the frame itself.
  int32_t generator_state = no_field;
  int8_t awaiting = 0;  // That state during an `await` or a `yield from`.
};

const FrameLayout& frame_layout_of(const ObjectReader& reader) {
  static constexpr std::array<FrameLayout, newest_python - oldest_python + 1> by_version{{
      {48, 360},
      {48, 352},
      {8, 72, 64, 59, -1},
      {24, 72, 56, 51, -1},
      {24, 72, 56, 51, -1},
      {24, 80, 56, 51, -1},
      {24, 80, 56, 51, 2},
  }};
  return by_version[reader.layout().minor_version - oldest_python];
}

// Zero unless the generator is suspended.
Address suspended_frame_of(ObjectReader& reader, Address generator) {
  const FrameLayout& at = frame_layout_of(reader);
  const Address members = generator + reader.layout().object_size;
  if (at.generator_state == no_field) return reader.pointer(members, at.generator_frame);
  const bool is_awaiting = reader.field<int8_t>(members, at.generator_state) == at.awaiting;
  return is_awaiting ? members + at.generator_frame : Address();
}

// A suspended frame keeps what it awaits on top of its value stack.
Address awaited_by(ObjectReader& reader, Address frame) {
  constexpr int64_t entry = sizeof(Address);
  const auto depth_at = [&](int32_t offset) { return reader.field<int32_t>(frame, offset); };
  switch (reader.layout().minor_version) {
    case 9:
      return reader.reference(reader.pointer(frame, 72), -entry);
    case 10:
      return reader.reference(reader.pointer(frame, 64), (depth_at(80) - 1L) * entry);
    case 11:
    case 12:
    case 13:
      return reader.reference(frame, frame_layout_of(reader).locals + (depth_at(64) - 1L) * entry);
    case 14:
      return reader.reference(reader.pointer(frame, 64), -entry);
    default:  // An index into it lies above it.
      return reader.reference(reader.pointer(frame, 64), -2 * entry);
  }
}

// These awaitables only pass on to their first member.
bool is_awaitable_wrapper(std::string_view type) {
  constexpr auto wrappers = std::to_array<std::string_view>(
      {"async_generator_asend", "async_generator_athrow", "coroutine_wrapper", "anext_awaitable"});
  return std::ranges::count(wrappers, type) > 0;
}

InterpreterFrame describe_frame(ObjectReader& reader, Address frame) {
  InterpreterWalk walk{.frame = frame.value()};
  InterpreterFrame described{};
  step_interpreter_walk(&reader.memory(), &reader.layout().walk, &walk, &described);
  described.code_identity =
      interpreter_code_identity(&reader.memory(), &reader.layout().walk, described.code);
  return described;
}

}  // namespace

std::vector<Address> frames_of_thread(ObjectReader& reader, Address state) {
  const InterpreterLayout& layout = reader.layout().walk;
  std::vector<Address> frames;
  InterpreterWalk walk{};
  begin_interpreter_walk(&reader.memory(), &layout, state.value(), &walk);
  for (int steps = 0; walk.frame != 0 && steps < max_interpreter_steps; ++steps) {
    const Address frame(walk.frame);
    InterpreterFrame described{};
    if (step_interpreter_walk(&reader.memory(), &layout, &walk, &described) != 0) {
      frames.push_back(frame);
    }
  }
  return frames;
}

Address code_of_frame(ObjectReader& reader, Address frame) {
  return reader.reference(frame, reader.layout().walk.frame_code);
}

Address globals_of_frame(ObjectReader& reader, Address frame) {
  return reader.pointer(frame, frame_layout_of(reader).globals);
}

Address first_argument_of_frame(ObjectReader& reader, Address frame) {
  return reader.reference(frame, frame_layout_of(reader).locals);
}

std::vector<InterpreterFrame> awaiting_frames_of(ObjectReader& reader, Address coroutine) {
  std::vector<InterpreterFrame> frames;
  Address awaitable = coroutine;
  bool follows_generator = false;
  for (size_t steps = 0; steps < max_awaiting_frames; ++steps) {
    const std::string type = reader.type_name_of(awaitable);
    if (is_awaitable_wrapper(type)) {
      awaitable = reader.member(awaitable);
      continue;
    }
    // A generator with another on its stack may just be looping over that one.
    const bool is_generator = type == "generator" && !follows_generator;
    if (!is_generator && type != "coroutine" && type != "async_generator") break;
    const Address frame = suspended_frame_of(reader, awaitable);
    if (!frame) break;
    frames.push_back(describe_frame(reader, frame));
    follows_generator = is_generator;
    awaitable = awaited_by(reader, frame);
  }
  return frames;
}

}  // namespace hotline
