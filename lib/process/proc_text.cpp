#include "process/proc_text.h"

#include <sys/sysmacros.h>

#include <optional>

#include "base/text.h"

namespace hotline {
namespace {

// "7f00-7f10 r-xp 00002000 fe:00 1234    /usr/lib/libc.so.6"
std::optional<Mapping> parse_mapping(std::string_view line, std::string_view permission) {
  const auto hex_until = [&line](char separator) {
    return parse_integer<uint64_t>(take_until(line, separator), 16);
  };
  const auto start = hex_until('-');
  const auto end = hex_until(' ');
  const std::string_view permissions = take_until(line, ' ');
  if (!contains(permissions, permission)) return std::nullopt;
  const auto offset = hex_until(' ');
  const auto device_major = hex_until(':');
  const auto device_minor = hex_until(' ');
  const auto inode = parse_integer<uint64_t>(take_until(line, ' '));
  if (!start || !end || !offset || !device_major || !device_minor || !inode) return std::nullopt;
  return Mapping{
      .range = {Address(*start), Address(*end)},
      .offset = FileOffset(*offset),
      .device = makedev(static_cast<unsigned>(*device_major), static_cast<unsigned>(*device_minor)),
      .inode = *inode,
      .path = std::string(trim(line)),
      .is_shared = permissions.ends_with('s'),
  };
}

std::vector<Mapping> mappings_with(std::string_view permission, std::string_view maps) {
  std::vector<Mapping> mappings;
  while (!maps.empty()) {
    if (auto mapping = parse_mapping(take_until(maps, '\n'), permission)) {
      mappings.push_back(std::move(*mapping));
    }
  }
  return mappings;
}

}  // namespace

std::string_view path_of(const Mapping& mapping) {
  std::string_view path = mapping.path;
  consume_suffix(path, " (deleted)");
  return path;
}

std::vector<Mapping> parse_mappings(std::string_view maps) { return mappings_with("", maps); }

std::vector<Mapping> parse_code_mappings(std::string_view maps) { return mappings_with("x", maps); }

std::vector<Mapping> parse_readable_mappings(std::string_view maps) {
  return mappings_with("r", maps);
}

MemoryCounts parse_memory_counts(std::string_view statm, uint64_t page_bytes) {
  const auto next = [&] {
    return parse_integer<uint64_t>(take_until(statm, ' ')).value_or(0) * page_bytes;
  };
  return {.mapped = next(), .resident = next(), .of_files = next()};
}

std::map<Address, uint64_t> parse_resident_bytes(std::string_view smaps) {
  std::map<Address, uint64_t> resident;
  Address start;
  while (!smaps.empty()) {
    std::string_view line = take_until(smaps, '\n');
    if (const auto mapping = parse_mapping(line, "")) {
      start = mapping->range.start;
    } else if (consume_prefix(line, "Rss:") && consume_suffix(line, "kB")) {
      resident[start] = parse_integer<uint64_t>(trim(line)).value_or(0) * 1024;
    }
  }
  return resident;
}

std::vector<std::string> parse_string_list(std::string_view text) {
  std::vector<std::string> strings;
  while (!text.empty()) strings.emplace_back(take_until(text, '\0'));
  return strings;
}

}  // namespace hotline
