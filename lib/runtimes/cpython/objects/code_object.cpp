#include "runtimes/cpython/objects/code_object.h"

#include <algorithm>

namespace hotline {
namespace {

CodeId id_of_code(ObjectReader& reader, Address code) {
  return {code, interpreter_code_identity(&reader.memory(), &reader.layout().walk, code.value())};
}

bool is_mapped(ObjectReader& reader, Address object) {
  return reader.memory().at(object) != nullptr;
}

// The allocator leaves a freed object as it was, except for its first word. That becomes a link to
// the next free block: null, or an address close by.
bool is_freed(ObjectReader& reader, Address object) {
  constexpr uint64_t pool_size = 64 << 10;
  const uint64_t first = reader.word(object, 0);
  if (first / pool_size == object.value() / pool_size) return true;
  if (!reader.layout().free_threaded) return first == 0;  // The reference count.
  constexpr int32_t local_count = 12;
  constexpr int32_t shared_count = 16;
  constexpr int shared_flag_bits = 2;
  return reader.field<uint32_t>(object, local_count) == 0 &&
         reader.word(object, shared_count) >> shared_flag_bits == 0;
}

bool still_exists(ObjectReader& reader, CodeId id) {
  return reader.type_name_of(id.address) == "code" && !is_freed(reader, id.address) &&
         id_of_code(reader, id.address) == id;
}

std::optional<std::vector<std::byte>> read_line_table(ObjectReader& reader, Address object) {
  const uint64_t size = reader.word(object, reader.layout().object_size);
  if (size > max_python_line_table) return std::nullopt;
  return reader.bytes(object + reader.layout().bytes_data, size);
}

AddressRange bytecode_of(ObjectReader& reader, Address code) {
  const PythonLayout& layout = reader.layout();
  if (layout.minor_version >= 11) {
    const Address start = code + layout.code_instructions;
    return {start, start + code_unit_size * reader.word(code, layout.object_size)};
  }
  const Address bytes = reader.pointer(code, layout.code_instructions);
  const Address start = bytes + layout.bytes_data;
  // The BPF program does not copy that object, so then its size is unknown.
  return {start, start + (reader.reads_copies() ? max_searched_bytecode
                                                : reader.word(bytes, layout.object_size))};
}

std::optional<CodeObject> read_code_at(ObjectReader& reader, Address code) {
  const InterpreterLayout& layout = reader.layout().walk;
  auto name = reader.string(reader.pointer(code, layout.code_name));
  auto file = reader.string(reader.pointer(code, layout.code_file));
  if (!name || !file) return std::nullopt;
  return CodeObject{.name = std::move(*name),
                    .file = std::move(*file),
                    .first_line = reader.field<uint32_t>(code, layout.code_first_line),
                    .line_table = read_line_table(reader, reader.pointer(code, layout.code_lines)),
                    .instructions = bytecode_of(reader, code),
                    .type = reader.type_of(code),
                    .read_at = reader.heap().host->now()};
}

std::optional<CodeObject> read_live_code(const PythonHeap& heap, CodeId id) {
  ObjectReader reader(heap);
  if (!still_exists(reader, id)) return std::nullopt;
  auto code = read_code_at(reader, id.address);
  // Had it been freed meanwhile, the strings that we read could be another object's.
  reader.memory().refresh();
  return still_exists(reader, id) ? std::move(code) : std::nullopt;
}

}  // namespace

std::optional<CodeObject> read_code_object(const PythonHeap& heap, CodeId id,
                                           std::span<const CopiedBlock> copies) {
  auto code = read_live_code(heap, id);
  if (code || copies.empty()) return code;
  ObjectReader copied(heap, copies);
  code = read_code_at(copied, id.address);
  return code && code->line_table ? std::move(code) : std::nullopt;
}

bool is_replaced(const PythonHeap& heap, CodeId id) {
  ObjectReader reader(heap);
  return is_mapped(reader, id.address) && id_of_code(reader, id.address) != id;
}

std::optional<CodeId> find_code_before(const PythonHeap& heap, Address code_type, Address address) {
  constexpr uint64_t alignment = 8;
  ObjectReader reader(heap);
  const Address last = address - heap.layout.code_instructions;
  for (uint64_t back = last.value() % alignment; back < max_searched_bytecode; back += alignment) {
    if (!is_mapped(reader, last - back)) break;
    if (reader.type_of(last - back) == code_type) return id_of_code(reader, last - back);
  }
  return std::nullopt;
}

std::vector<CodeId> find_code_among(const PythonHeap& heap, Address code_type,
                                    std::span<const Address> addresses) {
  constexpr Address lowest_mapping(64 << 10);
  ObjectReader reader(heap);
  std::vector<CodeId> found;
  for (const Address address : addresses) {
    if (address >= lowest_mapping && reader.type_of(address) == code_type) {
      found.push_back(id_of_code(reader, address));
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
