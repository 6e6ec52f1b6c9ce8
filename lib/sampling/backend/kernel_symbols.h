#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "access/access.h"
#include "base/address.h"

namespace hotline {

// A symbol without its module and the compiler's suffixes, such as ".cold" and ".isra.0".
std::string_view kernel_function_of(std::string_view symbol);

// The names of all the kernel's functions.
class KernelSymbols {
 public:
  // Empty where the kernel hides its addresses.
  static KernelSymbols load(Access& access);
  // From text in the form of /proc/kallsyms.
  static KernelSymbols parse(std::string_view text);

  bool empty() const { return symbols_.empty(); }
  std::optional<std::string_view> name_at(Address address) const;

 private:
  struct Symbol {
    Address start;
    uint32_t name_offset = 0;
    uint32_t name_size = 0;
  };

  void add_line(std::string_view line);
  void sort();

  std::vector<Symbol> symbols_;
  std::string names_;
};

}  // namespace hotline
