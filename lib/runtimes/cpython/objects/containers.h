// Looks inside the dicts, sets and instances of a running CPython.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "runtimes/cpython/objects/object_reader.h"

namespace hotline {

// These look at no more than this many keys. The modules and classes that we read have about 100.
inline constexpr size_t max_searched_keys = 1024;
inline constexpr size_t max_set_slots = size_t{1} << 18;  // Enough for 100,000 items.

// The value for a key of ASCII text. Zero if there is none.
Address dict_item(ObjectReader& reader, Address dict, std::string_view key);

// An attribute in the __dict__ of an instance or a module. Zero if there is none.
Address attribute_of(ObjectReader& reader, Address object, std::string_view name);

// Empty for a set of more than max_set_slots slots.
std::vector<Address> set_items(ObjectReader& reader, Address set);

}  // namespace hotline
