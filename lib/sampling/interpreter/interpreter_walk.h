// Walks an interpreter's frames. Plain C: the BPF program runs it at the instant of a sample, and
// the perf ring's reader a moment after.
#pragma once

#include "sampling/interpreter_layout.h"

#ifdef __cplusplus
namespace hotline {
#endif

// The BPF program and the drain thread each define these. interpreter_load() returns `size` bytes,
// 8 at most, as a number, or zero on failure.
struct InterpreterMemory;
uint64_t interpreter_load(struct InterpreterMemory* memory, uint64_t address, uint32_t size);

struct InterpreterWalk {
  uint64_t frame;  // The next to visit. Zero at the end.
  uint64_t cframe;
};

static inline uint64_t interpreter_pointer(struct InterpreterMemory* memory, uint64_t object,
                                           int32_t field) {
  return field == no_field ? 0 : interpreter_load(memory, object + field, sizeof(uint64_t));
}

static inline void begin_interpreter_walk(struct InterpreterMemory* memory,
                                          const struct InterpreterLayout* layout, uint64_t thread,
                                          struct InterpreterWalk* walk) {
  walk->cframe = interpreter_pointer(memory, thread, layout->thread_cframe);
  walk->frame = layout->thread_frame == no_field
                    ? interpreter_pointer(memory, walk->cframe, layout->cframe_frame)
                    : interpreter_pointer(memory, thread, layout->thread_frame);
}

static inline int is_interpreter_shim(struct InterpreterMemory* memory,
                                      const struct InterpreterLayout* layout, uint64_t frame) {
  return layout->entry_mark == entry_is_shim && frame != 0 &&
         interpreter_load(memory, frame + layout->frame_entry, 1) >= first_shim_owner;
}

// Moves on by one frame. Unless that was a shim, it describes the frame, all but `code_identity`,
// and returns true.
static inline int step_interpreter_walk(struct InterpreterMemory* memory,
                                        const struct InterpreterLayout* layout,
                                        struct InterpreterWalk* walk,
                                        struct InterpreterFrame* described) {
  const uint64_t frame = walk->frame;
  walk->frame = interpreter_pointer(memory, frame, layout->frame_previous);
  if (is_interpreter_shim(memory, layout, frame)) return 0;

  const uint64_t tag_bits = 3;  // How the reference is counted, from CPython 3.14 on.
  const int one_frame_a_call = layout->entry_mark == every_frame_is_entry;
  described->code = interpreter_pointer(memory, frame, layout->frame_code) & ~tag_bits;
  described->instruction = interpreter_load(memory, frame + layout->frame_instruction,
                                            one_frame_a_call ? sizeof(uint32_t) : sizeof(uint64_t));
  described->anchor = 0;
  if (one_frame_a_call) {
    described->anchor = frame;
  } else if (layout->entry_mark == entry_is_shim) {
    if (is_interpreter_shim(memory, layout, walk->frame)) described->anchor = walk->frame;
  } else {
    // A frame's own flag would not do: throw() links in suspended generators with theirs set.
    const uint64_t outer = interpreter_pointer(memory, walk->cframe, layout->cframe_previous);
    if (walk->frame == interpreter_pointer(memory, outer, layout->cframe_frame)) {
      described->anchor = walk->cframe;
      walk->cframe = outer;
    }
  }
  return 1;
}

static inline uint64_t mix_into_identity(uint64_t identity, uint64_t value) {
  const uint64_t mixed = (identity ^ value) * 0x9E3779B97F4A7C15;  // 2^64 over the golden ratio.
  return mixed ^ (mixed >> 32);
}

// Mixes in the length and the beginning of a string or a bytes object.
static inline uint64_t mix_content_into_identity(uint64_t identity,
                                                 struct InterpreterMemory* memory,
                                                 const struct InterpreterLayout* layout,
                                                 uint64_t object, int32_t data) {
  const uint64_t most_bytes = 256;
  const uint64_t length = interpreter_pointer(memory, object, layout->object_length);
  for (uint64_t at = 0; at < most_bytes && at < length; at += sizeof(uint64_t)) {
    identity = mix_into_identity(identity, interpreter_pointer(memory, object + at, data));
  }
  return mix_into_identity(identity, length);
}

// A hash that tells a code object from others that have had its address. Names are looked up later,
// when the object may have been freed and its address reused. Its strings are then likely to have
// reused addresses too, so their pointers alone are not enough.
static inline uint64_t interpreter_code_identity(struct InterpreterMemory* memory,
                                                 const struct InterpreterLayout* layout,
                                                 uint64_t code) {
  const uint64_t name = interpreter_pointer(memory, code, layout->code_name);
  const uint64_t file = interpreter_pointer(memory, code, layout->code_file);
  const uint64_t lines = interpreter_pointer(memory, code, layout->code_lines);
  const uint64_t first_line =
      interpreter_load(memory, code + layout->code_first_line, sizeof(uint32_t));
  uint64_t identity = mix_into_identity(mix_into_identity(0, name), file);
  identity = mix_into_identity(mix_into_identity(identity, lines), first_line);
  if (layout->code_serial != no_field) {
    return mix_into_identity(
        identity, interpreter_load(memory, code + layout->code_serial, sizeof(uint32_t)));
  }
  identity = mix_into_identity(identity, interpreter_pointer(memory, name, layout->string_hash));
  // Every script and every expression has the same name and begins at line 1, so for those the
  // contents are hashed too. Doing that for all frames would double the cost.
  if (first_line != 1) return identity;
  identity = mix_content_into_identity(identity, memory, layout, file, layout->string_data);
  return mix_content_into_identity(identity, memory, layout, lines, layout->bytes_data);
}

#ifdef __cplusplus
}  // namespace hotline
#endif
