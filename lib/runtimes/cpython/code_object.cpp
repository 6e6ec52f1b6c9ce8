#include "runtimes/cpython/code_object.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"
#include "sampling/interpreter_memory.h"

namespace hotline {
namespace {

std::string text_from_units(Bytes units, size_t unit_size) {
  // How Python holds the bytes of a file name that are not UTF-8.
  constexpr char32_t first_escaped_byte = 0xDC80;
  constexpr char32_t last_escaped_byte = 0xDCFF;

  std::string text;
  for (size_t offset = 0; offset < units.size(); offset += unit_size) {
    char32_t character = 0;
    std::memcpy(&character, &units[offset], unit_size);
    if (character >= first_escaped_byte && character <= last_escaped_byte) {
      text.push_back(static_cast<char>(character & 0xFF));
    } else {
      append_code_point(text, character <= 0x10FFFF ? character : U'\uFFFD');
    }
  }
  return text;
}

class ObjectReader {
 public:
  explicit ObjectReader(const PythonHeap& heap)
      : heap_(heap), layout_(heap.layout), memory_(heap.memory) {}

  std::optional<CodeObject> code(const InterpreterFrame& frame) {
    const Address address(frame.code);
    if (!holds(frame)) return std::nullopt;
    auto name = string(pointer(address, layout_.walk.code_name));
    auto file = string(pointer(address, layout_.walk.code_file));
    if (!name || !file) return std::nullopt;
    CodeObject code{.name = std::move(*name),
                    .file = std::move(*file),
                    .first_line = number(address, layout_.walk.code_first_line),
                    .line_table = line_table(pointer(address, layout_.walk.code_lines)),
                    .instructions = instructions(address)};
    // Its parts were its own only if it outlived our reading them.
    memory_.refresh();
    if (!holds(frame)) return std::nullopt;
    return code;
  }

 private:
  uint64_t word(Address object, int32_t field) {
    return interpreter_pointer(&memory_, object.value(), field);
  }
  Address pointer(Address object, int32_t field) { return Address(word(object, field)); }
  uint32_t number(Address object, int32_t field) {
    return static_cast<uint32_t>(interpreter_load(&memory_, object.value() + field, 4));
  }

  bool holds(const InterpreterFrame& frame) {
    const Address code(frame.code);
    return is_code(code) && !is_freed(code) &&
           interpreter_code_identity(&memory_, &layout_.walk, frame.code) == frame.code_identity;
  }

  bool is_code(Address object) {
    const Address type = pointer(object, layout_.object_type);
    const Address name = pointer(type, layout_.object_size + 8);  // The first field of its own.
    return heap_.memory.read<std::array<char, 5>>(name) == std::to_array("code");
  }

  // The allocator leaves a freed object as it was, but for a link in its first word: null, or the
  // address of a block close by.
  bool is_freed(Address object) {
    constexpr uint64_t pool_size = 64 << 10;
    const uint64_t first = word(object, 0);
    if (first / pool_size == object.value() / pool_size) return true;
    if (!layout_.free_threaded) return first == 0;  // The reference count.
    constexpr int32_t local_count = 12;
    constexpr int32_t shared_count = 16;
    constexpr int shared_flag_bits = 2;
    return number(object, local_count) == 0 && word(object, shared_count) >> shared_flag_bits == 0;
  }

  std::optional<std::string> string(Address object) {
    // The state's bit fields: 2 bits or a byte for interning, 3 for the unit's size, two flags.
    const int interning_bits = layout_.free_threaded && layout_.minor_version >= 14 ? 8 : 2;
    const uint32_t state = number(object, layout_.string_state) >> interning_bits;
    const size_t unit_size = state & 7;
    const bool is_compact = (state & 8) != 0;
    const bool is_ascii = (state & 16) != 0;
    if (unit_size != 1 && unit_size != 2 && unit_size != 4) return std::nullopt;

    const Address data = is_compact
                             ? object + (is_ascii ? layout_.ascii_data : layout_.non_ascii_data)
                             : pointer(object, layout_.non_ascii_data);
    const size_t length = std::min(word(object, layout_.string_length), max_python_name);
    const auto units = heap_.memory.read_bytes(data, length * unit_size);
    if (!units) return std::nullopt;
    return text_from_units(*units, unit_size);
  }

  std::optional<std::vector<std::byte>> line_table(Address bytes) {
    const uint64_t size = word(bytes, layout_.object_size);
    if (size > max_python_line_table) return std::nullopt;
    return heap_.memory.read_bytes(bytes + layout_.bytes_data, size);
  }

  AddressRange instructions(Address code) {
    if (layout_.minor_version >= 11) {
      const Address start = code + layout_.code_instructions;
      return {start, start + code_unit_size * word(code, layout_.object_size)};
    }
    const Address bytes = pointer(code, layout_.code_instructions);
    const Address start = bytes + layout_.bytes_data;
    return {start, start + word(bytes, layout_.object_size)};
  }

  const PythonHeap& heap_;
  const PythonLayout& layout_;
  InterpreterMemory memory_;
};

}  // namespace

std::optional<CodeObject> read_code_object(const PythonHeap& heap, const InterpreterFrame& frame) {
  return ObjectReader(heap).code(frame);
}

std::optional<Address> find_thread_copy(const PythonHeap& heap, Address code, uint64_t size,
                                        Address instruction) {
  InterpreterMemory memory(heap.memory);
  // A count, and then that many pointers.
  const uint64_t array = interpreter_pointer(&memory, code.value(), heap.layout.code_thread_copies);
  const uint64_t count =
      std::min<uint64_t>(interpreter_pointer(&memory, array, 0), max_interpreter_threads);
  for (uint64_t number = 1; number <= count; ++number) {
    const Address start(interpreter_pointer(&memory, array + number * sizeof(uint64_t), 0));
    if (start && AddressRange{start, start + size}.contains(instruction)) return start;
  }
  return std::nullopt;
}

}  // namespace hotline
