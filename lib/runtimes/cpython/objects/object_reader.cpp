#include "runtimes/cpython/objects/object_reader.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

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

}  // namespace

std::optional<std::vector<std::byte>> ObjectReader::bytes(Address address, size_t size) const {
  return copies_.empty() ? heap_.memory.read_bytes(address, size)
                         : bytes_in(copies_, address, size);
}

std::string ObjectReader::type_name_of(Address object) {
  constexpr size_t longest_name = 64;
  const Address text = member(type_of(object), 1);  // tp_name follows ob_size.
  std::string name;
  while (name.size() < longest_name) {
    const auto character = field<char>(text, std::ssize(name));
    if (character == '\0') break;
    name.push_back(character);
  }
  return name;
}

std::optional<std::string> ObjectReader::string(Address object) {
  const PythonLayout& at = layout();
  // The state's bit fields: 2 bits or a byte for interning, 3 for the unit's size, two flags.
  const int interning_bits = at.free_threaded && at.minor_version >= 14 ? 8 : 2;
  const uint32_t state = field<uint32_t>(object, at.string_state) >> interning_bits;
  const size_t unit_size = state & 7;
  const bool is_compact = (state & 8) != 0;
  const bool is_ascii = (state & 16) != 0;
  if (unit_size != 1 && unit_size != 2 && unit_size != 4) return std::nullopt;

  const Address data = is_compact ? object + (is_ascii ? at.ascii_data : at.non_ascii_data)
                                  : pointer(object, at.non_ascii_data);
  const size_t length = std::min(word(object, at.string_length), max_python_name);
  const auto units = bytes(data, length * unit_size);
  if (!units) return std::nullopt;
  return text_from_units(*units, unit_size);
}

}  // namespace hotline
