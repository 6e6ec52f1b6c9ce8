// What the back ends know of an interpreter's data structures. Plain C, as the BPF program shares
// it.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
namespace hotline {
#endif

// The depth at which CPython raises RecursionError by default. The frames must fit the 32 KiB that
// a BPF program may have on each CPU.
enum { max_interpreter_frames = 1000 };
// Each frame may come with a shim (a dummy frame, see EntryMark), and the thread with one more.
enum { max_interpreter_steps = 2 * max_interpreter_frames + 2 };
// Ends the search in a list that is damaged or changing.
enum { max_interpreter_threads = 4096 };

// The offset of a field that this version does not have.
enum { no_field = -1 };

// How to tell which frames one call of the native evaluation loop runs.
enum EntryMark {
  every_frame_is_entry,  // Each frame has a native call of its own.
  entry_ends_cframe,     // Each call has a record on the native stack with its innermost frame.
  entry_is_shim,         // Each call links in a dummy frame that lies on the native stack...
};
enum { first_shim_owner = 3 };  // ...and whose byte at `frame_entry` is at least this.

// Byte offsets, named STRUCTURE_FIELD.
struct InterpreterLayout {
  uint64_t interpreters;  // The address of the pointer to the first interpreter.

  int32_t interpreter_next;
  int32_t interpreter_threads;

  int32_t thread_next;
  int32_t thread_pthread;
  int32_t thread_frame;   // The innermost frame. Without this field, `cframe_frame` has it.
  int32_t thread_cframe;  // A record on the native stack, one for each call of the loop.

  int32_t cframe_frame;
  int32_t cframe_previous;

  int32_t frame_previous;
  int32_t frame_code;
  int32_t frame_instruction;  // A pointer; with every_frame_is_entry, a 32-bit index.
  int32_t frame_entry;
  int32_t entry_mark;  // An EntryMark.

  int32_t code_name;
  int32_t code_file;
  int32_t code_lines;
  int32_t code_first_line;
  int32_t code_serial;  // A number that the interpreter gives to no two code objects.

  // These are used only if there is no `code_serial`.
  int32_t string_hash;
  int32_t string_data;
  int32_t bytes_data;
  int32_t object_length;  // Of a string or a bytes object.
};

struct InterpreterFrame {
  uint64_t code;
  uint64_t code_identity;  // Tells this code object from others that have had its address.
  uint64_t instruction;
  // Set in the outermost frame that one call of the native evaluation loop runs, to pair it with
  // that call: an address within the call's native frame, or with every_frame_is_entry the address
  // of this frame. Zero in the other frames.
  uint64_t anchor;

#ifdef __cplusplus
  bool operator==(const InterpreterFrame&) const = default;
#endif
};

// Code from eval() can be freed before anyone reads its name. So when the BPF program first sees a
// code object, it copies the first bytes of the object, its name, its file name and its line table.
enum { max_copied_codes = 4, copied_objects_of_code = 4, blocks_of_copied_object = 2 };
enum { copied_block_bytes = 512 };

struct CopiedBlock {
  uint64_t address;                   // A multiple of its size, or zero if it could not be read.
  uint8_t bytes[copied_block_bytes];  // NOLINT(modernize-avoid-c-arrays)
};

#ifdef __cplusplus
}  // namespace hotline
#endif
