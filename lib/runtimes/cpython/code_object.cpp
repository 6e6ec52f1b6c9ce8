#include "runtimes/cpython/code_object.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/text.h"
#include "sampling/interpreter/interpreter_memory.h"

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

// Nothing unless the blocks have all of it.
std::optional<std::vector<std::byte>> bytes_in(std::span<const CopiedBlock> blocks, Address address,
                                               size_t size) {
  std::vector<std::byte> bytes;
  while (bytes.size() < size) {
    const uint64_t at = (address + bytes.size()).value();
    const auto block =
        std::ranges::find(blocks, at - at % copied_block_bytes, &CopiedBlock::address);
    if (block == blocks.end() || block->address == 0) return std::nullopt;
    const Bytes rest = std::as_bytes(std::span(block->bytes)).subspan(at - block->address);
    const Bytes wanted = rest.first(std::min(rest.size(), size - bytes.size()));
    bytes.insert(bytes.end(), wanted.begin(), wanted.end());
  }
  return bytes;
}

// Reads the live process, or only the copies if there are any.
class ObjectReader {
 public:
  explicit ObjectReader(const PythonHeap& heap, std::span<const CopiedBlock> copies = {})
      : heap_(heap), layout_(heap.layout), memory_(heap.memory), copies_(copies) {}

  std::optional<CodeObject> live_code(CodeId id) {
    if (!holds(id)) return std::nullopt;
    auto read = code(id.address);
    // Its parts were its own only if it outlived our reading them.
    memory_.refresh();
    return holds(id) ? std::move(read) : std::nullopt;
  }

  std::optional<CodeObject> code(Address address) {
    auto name = string(pointer(address, layout_.walk.code_name));
    auto file = string(pointer(address, layout_.walk.code_file));
    if (!name || !file) return std::nullopt;
    return CodeObject{.name = std::move(*name),
                      .file = std::move(*file),
                      .first_line = number(address, layout_.walk.code_first_line),
                      .line_table = line_table(pointer(address, layout_.walk.code_lines)),
                      .instructions = instructions(address),
                      .type = pointer(address, layout_.object_type),
                      .read_at = heap_.host->now()};
  }

  CodeId id_of(Address code) {
    return {code, interpreter_code_identity(&memory_, &layout_.walk, code.value())};
  }
  bool is_mapped(Address object) { return memory_.at(object) != nullptr; }
  bool has_type(Address object, Address type) {
    return pointer(object, layout_.object_type) == type;
  }

 private:
  std::optional<std::vector<std::byte>> bytes(Address address, size_t size) const {
    return copies_.empty() ? heap_.memory.read_bytes(address, size)
                           : bytes_in(copies_, address, size);
  }

  template <class Number>
  Number field(Address object, int32_t offset) {
    if (copies_.empty()) {
      return static_cast<Number>(
          interpreter_load(&memory_, object.value() + offset, sizeof(Number)));
    }
    const auto copied = bytes(object + offset, sizeof(Number));
    return copied ? *load<Number>(*copied, 0) : 0;
  }
  uint64_t word(Address object, int32_t offset) { return field<uint64_t>(object, offset); }
  uint32_t number(Address object, int32_t offset) { return field<uint32_t>(object, offset); }
  Address pointer(Address object, int32_t offset) { return Address(word(object, offset)); }

  bool holds(CodeId id) {
    return is_code(id.address) && !is_freed(id.address) && id_of(id.address) == id;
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
    const auto units = bytes(data, length * unit_size);
    if (!units) return std::nullopt;
    return text_from_units(*units, unit_size);
  }

  std::optional<std::vector<std::byte>> line_table(Address object) {
    const uint64_t size = word(object, layout_.object_size);
    if (size > max_python_line_table) return std::nullopt;
    return bytes(object + layout_.bytes_data, size);
  }

  AddressRange instructions(Address code) {
    if (layout_.minor_version >= 11) {
      const Address start = code + layout_.code_instructions;
      return {start, start + code_unit_size * word(code, layout_.object_size)};
    }
    const Address object = pointer(code, layout_.code_instructions);
    const Address start = object + layout_.bytes_data;
    // That object is not among the copies.
    return {start,
            start + (copies_.empty() ? word(object, layout_.object_size) : max_searched_bytecode)};
  }

  const PythonHeap& heap_;
  const PythonLayout& layout_;
  InterpreterMemory memory_;
  std::span<const CopiedBlock> copies_;
};

}  // namespace

std::optional<CodeObject> read_code_object(const PythonHeap& heap, CodeId id,
                                           std::span<const CopiedBlock> copies) {
  auto code = ObjectReader(heap).live_code(id);
  if (code || copies.empty()) return code;
  code = ObjectReader(heap, copies).code(id.address);
  return code && code->line_table ? std::move(code) : std::nullopt;
}

bool is_replaced(const PythonHeap& heap, CodeId id) {
  ObjectReader reader(heap);
  return reader.is_mapped(id.address) && reader.id_of(id.address) != id;
}

std::optional<CodeId> find_code_before(const PythonHeap& heap, Address code_type, Address address) {
  constexpr uint64_t alignment = 8;
  ObjectReader reader(heap);
  const Address last = address - heap.layout.code_instructions;
  for (uint64_t back = last.value() % alignment; back < max_searched_bytecode; back += alignment) {
    if (!reader.is_mapped(last - back)) break;
    if (reader.has_type(last - back, code_type)) return reader.id_of(last - back);
  }
  return std::nullopt;
}

std::vector<CodeId> find_code_among(const PythonHeap& heap, Address code_type,
                                    std::span<const Address> addresses) {
  constexpr Address lowest_mapping(64 << 10);
  ObjectReader reader(heap);
  std::vector<CodeId> found;
  for (const Address address : addresses) {
    if (address >= lowest_mapping && reader.has_type(address, code_type)) {
      found.push_back(reader.id_of(address));
    }
  }
  return found;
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
