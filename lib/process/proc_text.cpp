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
  if (!contains(take_until(line, ' '), permission)) return std::nullopt;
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

std::vector<std::string> parse_string_list(std::string_view text) {
  std::vector<std::string> strings;
  while (!text.empty()) strings.emplace_back(take_until(text, '\0'));
  return strings;
}

}  // namespace hotline
