#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"

// Parsers for the files of /proc/PID. The target controls parts of their text, so it is untrusted.
namespace hotline {

inline constexpr std::string_view vdso_path = "[vdso]";

struct Mapping {
  AddressRange range;
  FileOffset offset;
  uint64_t device = 0;
  uint64_t inode = 0;
  std::string path;  // As the kernel gives it: also "", "[vdso]", "/a (deleted)".
  bool is_shared = false;
};

// What `statm` says, in bytes.
struct MemoryCounts {
  uint64_t mapped = 0;
  uint64_t resident = 0;
  uint64_t of_files = 0;  // The part of `resident` that is of files and shared memory.
};

// Without the kernel's " (deleted)".
std::string_view path_of(const Mapping& mapping);

// The mappings in the text of `maps`: all of them, or the executable ones.
std::vector<Mapping> parse_mappings(std::string_view maps);
std::vector<Mapping> parse_code_mappings(std::string_view maps);
std::vector<Mapping> parse_readable_mappings(std::string_view maps);

MemoryCounts parse_memory_counts(std::string_view statm, uint64_t page_bytes);
// From `smaps`, by the start of each mapping.
std::map<Address, uint64_t> parse_resident_bytes(std::string_view smaps);

// The NUL-terminated strings of `cmdline` or `environ`.
std::vector<std::string> parse_string_list(std::string_view text);

}  // namespace hotline
