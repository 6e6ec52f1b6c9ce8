// The figures are those of each version's headers, the same on every 64-bit Linux.

#include "runtimes/cpython/objects/python_layout.h"

namespace hotline {
namespace {

PythonLayout python_3_9() {
  return {.minor_version = 9,
          .walk = {.interpreters = 32,
                   .interpreter_next = 0,
                   .interpreter_threads = 8,
                   .thread_next = 8,
                   .thread_pthread = 176,
                   .thread_frame = 24,
                   .thread_cframe = no_field,
                   .cframe_frame = no_field,
                   .cframe_previous = no_field,
                   .frame_previous = 24,
                   .frame_code = 32,
                   .frame_instruction = 104,
                   .frame_entry = no_field,
                   .entry_mark = every_frame_is_entry,
                   .code_name = 112,
                   .code_file = 104,
                   .code_lines = 120,
                   .code_first_line = 40,
                   .code_serial = no_field,
                   .string_hash = 24,
                   .string_data = 48,
                   .bytes_data = 32,
                   .object_length = 16},
          .ascii_data = 48,
          .non_ascii_data = 72,
          .code_instructions = 48,
          .returns = {83, 83, 83}};
}

PythonLayout python_3_10() {
  PythonLayout layout = python_3_9();
  layout.minor_version = 10;
  layout.walk.frame_instruction = 96;
  return layout;
}

PythonLayout python_3_11() {
  return {.minor_version = 11,
          .walk = {.interpreters = 40,
                   .interpreter_next = 0,
                   .interpreter_threads = 16,
                   .thread_next = 8,
                   .thread_pthread = 152,
                   .thread_frame = no_field,
                   .thread_cframe = 56,
                   .cframe_frame = 8,
                   .cframe_previous = 16,
                   .frame_previous = 48,
                   .frame_code = 32,
                   .frame_instruction = 56,
                   .frame_entry = no_field,
                   .entry_mark = entry_ends_cframe,
                   .code_name = 128,
                   .code_file = 112,
                   .code_lines = 136,
                   .code_first_line = 72,
                   .code_serial = no_field,
                   .string_hash = 24,
                   .string_data = 48,
                   .bytes_data = 32,
                   .object_length = 16},
          .ascii_data = 48,
          .non_ascii_data = 72,
          .code_instructions = 184,
          .returns = {83, 75, 75}};
}

PythonLayout python_3_12() {
  return {.minor_version = 12,
          .walk = {.interpreters = 40,
                   .interpreter_next = 0,
                   .interpreter_threads = 72,
                   .thread_next = 8,
                   .thread_pthread = 136,
                   .thread_frame = no_field,
                   .thread_cframe = 56,
                   .cframe_frame = 0,
                   .cframe_previous = 8,
                   .frame_previous = 8,
                   .frame_code = 0,
                   .frame_instruction = 56,
                   .frame_entry = 70,
                   .entry_mark = entry_is_shim,
                   .code_name = 128,
                   .code_file = 112,
                   .code_lines = 136,
                   .code_first_line = 68,
                   .code_serial = 92},
          .ascii_data = 40,
          .non_ascii_data = 56,
          .code_instructions = 192,
          .returns = {83, 75, 121}};
}

// _Py_DebugOffsets is a row of 64-bit words: a section for each structure, which opens with that
// structure's size. The sections grow between versions, so these are the words where they start.
struct DebugSections {
  size_t thread;
  size_t thread_pthread;  // Within its section.
  size_t frame;
  size_t code;
  size_t object;
  size_t bytes;
  size_t string;
  std::array<uint8_t, 3> returns;
  std::array<uint8_t, 2> after_making_generator;
};

constexpr int first_with_debug_offsets = 13;
constexpr std::array<DebugSections, newest_python - first_with_debug_offsets + 1> debug_sections{{
    {19, 5, 28, 34, 44, 64, 67, {36, 35, 103}, {35, 32}},
    {22, 5, 31, 39, 50, 74, 77, {35, 34, 34}, {34, 31}},
    {22, 8, 39, 47, 58, 86, 89, {33, 32, 32}, {32, 29}},
}};

class DebugOffsets {
 public:
  explicit DebugOffsets(Bytes table) : table_(table) {}

  // Whether every field so far lay within its structure. If not, the table has another shape.
  bool ok() const { return ok_; }

  uint64_t word(size_t number) const {
    return load<uint64_t>(table_, number * sizeof(uint64_t)).value_or(0);
  }

  int32_t field(size_t section, size_t number) {
    constexpr uint64_t largest_structure = 1 << 24;
    const uint64_t offset = word(section + number);
    ok_ = ok_ && offset < word(section) && word(section) < largest_structure;
    return ok_ ? static_cast<int32_t>(offset) : 0;
  }

 private:
  Bytes table_;
  bool ok_ = true;
};

std::optional<PythonLayout> from_debug_offsets(int minor_version, Bytes runtime) {
  if (!text_of(runtime).starts_with("xdebugpy")) return std::nullopt;
  constexpr size_t free_threaded_word = 2;
  constexpr size_t runtime_section = 3;
  constexpr size_t interpreter_section = 6;
  const DebugSections& at = debug_sections[minor_version - first_with_debug_offsets];
  DebugOffsets table(runtime);

  PythonLayout layout{
      .minor_version = minor_version,
      .free_threaded = table.word(free_threaded_word) != 0,
      .walk = {.interpreters = static_cast<uint64_t>(table.field(runtime_section, 2)),
               .interpreter_next = table.field(interpreter_section, 2),
               .interpreter_threads = table.field(interpreter_section, 3),
               .thread_next = table.field(at.thread, 2),
               .thread_pthread = table.field(at.thread, at.thread_pthread),
               .thread_frame = table.field(at.thread, 4),
               .thread_cframe = no_field,
               .cframe_frame = no_field,
               .cframe_previous = no_field,
               .frame_previous = table.field(at.frame, 1),
               .frame_code = table.field(at.frame, 2),
               .frame_instruction = table.field(at.frame, 3),
               .frame_entry = table.field(at.frame, 5),
               .entry_mark = entry_is_shim,
               .code_name = table.field(at.code, 3),
               .code_file = table.field(at.code, 1),
               .code_lines = table.field(at.code, 4),
               .code_first_line = table.field(at.code, 5),
               // The table lacks co_version, which comes just before co_localsplusnames.
               .code_serial = table.field(at.code, 7) - 4},
      .object_type = table.field(at.object, 1),
      .object_size = table.field(at.bytes, 1),
      .bytes_data = table.field(at.bytes, 2),
      .string_length = table.field(at.string, 2),
      .string_state = table.field(at.string, 1),
      .ascii_data = table.field(at.string, 3),
      .non_ascii_data = table.field(at.string, 3) + 16,  // After a UTF-8 copy's size and address.
      .code_instructions = table.field(at.code, 9),
      .returns = at.returns,
      .after_making_generator = at.after_making_generator};
  if (layout.free_threaded && minor_version >= 14) {
    layout.code_thread_copies = table.field(at.code, 10);
  }
  if (!table.ok()) return std::nullopt;
  return layout;
}

}  // namespace

std::optional<PythonLayout> python_layout(int minor_version, Bytes runtime) {
  if (minor_version < oldest_python || minor_version > newest_python) return std::nullopt;
  if (minor_version >= first_with_debug_offsets) return from_debug_offsets(minor_version, runtime);
  constexpr std::array tables{python_3_9, python_3_10, python_3_11, python_3_12};
  return tables[minor_version - oldest_python]();
}

}  // namespace hotline
