#pragma once

#include <string_view>

namespace hotline {

// Python's convention, for symbols that do not say where a module's name ends and a class's begins.
inline bool is_named_like_class(std::string_view name) {
  const size_t first = name.find_first_not_of('_');
  return first != std::string_view::npos && name[first] >= 'A' && name[first] <= 'Z';
}

}  // namespace hotline
