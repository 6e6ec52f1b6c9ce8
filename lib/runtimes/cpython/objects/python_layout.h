#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/byte_reader.h"
#include "sampling/interpreter_layout.h"

namespace hotline {

// The x of CPython 3.x.
inline constexpr int oldest_python = 9;
inline constexpr int newest_python = 15;
inline constexpr int first_python_with_jit = 13;

// An instruction is an opcode and an argument; some are followed by units of cache.
inline constexpr int code_unit_size = 2;

// Where one build of CPython keeps what we read, in bytes from the start of each structure.
struct PythonLayout {
  int minor_version = 0;
  bool free_threaded = false;
  InterpreterLayout walk{};  // With `interpreters` counted from _PyRuntime.

  int32_t object_type = 8;
  int32_t object_size = 16;  // Of bytes, and of a code object's instructions.
  int32_t bytes_data = 32;

  int32_t string_length = 16;
  int32_t string_state = 32;
  int32_t ascii_data = 0;
  int32_t non_ascii_data = 0;

  int32_t code_instructions = 0;  // Up to 3.10, a pointer to a bytes object.
  int32_t code_thread_copies = no_field;

  // The opcodes that end a frame: RETURN_VALUE, RETURN_GENERATOR and RETURN_CONST, where it has
  // them.
  std::array<uint8_t, 3> returns{};
  // From 3.13 on, a frame that has made its generator stands one instruction further. These are
  // the two opcodes: RETURN_GENERATOR and POP_TOP.
  std::optional<std::array<uint8_t, 2>> after_making_generator;

  // Up to 3.10 each Python frame has a call of the evaluation loop to itself. Later versions run a
  // Python function in its caller's.
  bool has_one_frame_a_loop() const { return walk.entry_mark == every_frame_is_entry; }
};

// From 3.13 on, _PyRuntime begins with a table of offsets for debuggers, of at most this size.
inline constexpr size_t debug_offsets_size = 1024;

// `runtime` is the start of _PyRuntime. Nothing for a version or a table that we do not know.
std::optional<PythonLayout> python_layout(int minor_version, Bytes runtime);

}  // namespace hotline
