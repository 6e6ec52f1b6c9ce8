#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

namespace hotline {

// Open addressing: an insertion moves the entries. Keys hash through an AbslHashValue friend.
template <class Key, class Value>
using HashMap = absl::flat_hash_map<Key, Value>;

template <class Key>
using HashSet = absl::flat_hash_set<Key>;

struct StringHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return absl::Hash<std::string_view>{}(text); }
};

// Owns its keys, and finds them by std::string_view, which Debian's Abseil does not take for its
// own.
template <class Value>
using StringMap = absl::flat_hash_map<std::string, Value, StringHash, std::equal_to<>>;

}  // namespace hotline
