// The offsets are those of each version's headers, the same on every 64-bit Linux.

#include "runtimes/cpython/objects/containers.h"

#include <algorithm>

namespace hotline {
namespace {

constexpr int64_t word_size = sizeof(Address);

// The entries of a PyDictKeysObject, in the order of insertion. Each ends in a key and a value.
struct DictEntries {
  Address first;
  uint64_t count = 0;
  int64_t size = 3 * word_size;  // Of one. The first word is the hash.
};

DictEntries entries_of(ObjectReader& reader, Address keys) {
  if (reader.layout().minor_version <= 10) {
    const uint64_t slots = reader.word(keys, 8);
    const uint64_t slot_size = slots <= 0xFF ? 1 : slots <= 0xFFFF ? 2 : 4;
    return {keys + 40 + slots * slot_size, reader.word(keys, 32)};
  }
  const uint64_t index_size = uint64_t{1} << (reader.field<uint8_t>(keys, 9) % 64);
  const bool has_only_strings = reader.field<uint8_t>(keys, 10) != 0;  // Which know their hashes.
  return {keys + 32 + index_size, reader.word(keys, 24), (has_only_strings ? 2 : 3) * word_size};
}

// Instances of one class share their keys, and each has an array of `values` in the same order. For
// other dicts that is zero, and the values are with the keys.
Address find_value(ObjectReader& reader, Address keys, Address values, std::string_view key) {
  const DictEntries entries = entries_of(reader, keys);
  const auto count = static_cast<int64_t>(std::min(entries.count, max_searched_keys));
  for (int64_t index = 0; index < count; ++index) {
    const int64_t end = (index + 1) * entries.size;
    const Address candidate = reader.pointer(entries.first, end - 2 * word_size);
    if (reader.word(candidate, reader.layout().string_length) != key.size()) continue;
    if (reader.string(candidate) != key) continue;
    if (!values) return reader.pointer(entries.first, end - word_size);
    const int64_t header = reader.layout().minor_version >= 13 ? word_size : 0;
    return reader.pointer(values, header + index * word_size);
  }
  return {};
}

// The fields of a type that we read, counted in words from the end of the object's header.
enum TypeMember : int { basic_size = 2, type_flags = 19, dict_offset = 34 };

int shared_keys_member(int minor_version) {
  return minor_version <= 11 ? 107 : minor_version <= 14 ? 108 : 109;
}

// From 3.11 on, an instance has no dict until one is asked for, only its array of values.
struct ManagedAttributes {
  Address dict;
  Address values;
};

ManagedAttributes managed_attributes_of(ObjectReader& reader, Address object, uint64_t flags) {
  const PythonLayout& layout = reader.layout();
  const Address dict = reader.pointer(object, (layout.free_threaded ? -1 : -3) * word_size);
  if (layout.minor_version == 11) return {dict, reader.pointer(object, -4 * word_size)};
  if (layout.minor_version == 12) {
    const bool is_values = dict.value() % 2 == 1;
    return is_values ? ManagedAttributes{.values = dict + 1} : ManagedAttributes{.dict = dict};
  }
  constexpr uint64_t has_inline_values = 1 << 2;
  if (dict || (flags & has_inline_values) == 0) return {.dict = dict};
  return {.values = object + reader.member(reader.type_of(object), basic_size).value()};
}

}  // namespace

Address dict_item(ObjectReader& reader, Address dict, std::string_view key) {
  if (!dict) return {};
  return find_value(reader, reader.member(dict, 2), reader.member(dict, 3), key);
}

Address attribute_of(ObjectReader& reader, Address object, std::string_view name) {
  constexpr uint64_t has_managed_dict = 1 << 4;
  const int minor_version = reader.layout().minor_version;
  const Address type = reader.type_of(object);
  const uint64_t flags = reader.member(type, type_flags).value();
  if (minor_version <= 10 || (flags & has_managed_dict) == 0) {
    const auto offset = static_cast<int32_t>(reader.member(type, dict_offset).value());
    return offset > 0 ? dict_item(reader, reader.pointer(object, offset), name) : Address();
  }
  const auto [dict, values] = managed_attributes_of(reader, object, flags);
  if (!values) return dict_item(reader, dict, name);
  return find_value(reader, reader.member(type, shared_keys_member(minor_version)), values, name);
}

std::vector<Address> set_items(ObjectReader& reader, Address set) {
  struct Slot {
    Address item;
    int64_t hash = 0;  // -1 where an item has been removed.
  };
  const uint64_t mask = reader.member(set, 2).value();
  if (mask >= max_set_slots) return {};
  const auto table = reader.bytes(reader.member(set, 3), (mask + 1) * sizeof(Slot));
  std::vector<Address> items;
  for (size_t offset = 0; table && offset < table->size(); offset += sizeof(Slot)) {
    const Slot slot = *load<Slot>(*table, offset);
    if (slot.item && slot.hash != -1) items.push_back(slot.item);
  }
  return items;
}

}  // namespace hotline
