// CPython describes these formats in Objects/lnotab_notes.txt and Objects/locations.md.

#include "runtimes/cpython/objects/line_table.h"

#include <limits>

namespace hotline {
namespace {

// 3.9: pairs of steps, in bytes and in lines, each to where a line starts.
std::optional<int64_t> line_in_lnotab(ByteReader table, int64_t line, uint64_t offset) {
  for (uint64_t start = table.read<uint8_t>(); table.ok() && start <= offset;
       start += table.read<uint8_t>()) {
    line += table.read<int8_t>();
  }
  return line;
}

// 3.10: pairs of a range's size and its step in lines.
std::optional<int64_t> line_in_ranges(ByteReader table, int64_t line, uint64_t offset) {
  constexpr int8_t no_line = -128;
  for (uint64_t end = 0; !table.rest().empty();) {
    end += table.read<uint8_t>();
    const auto step = table.read<int8_t>();
    if (step != no_line) line += step;
    if (offset < end) return step == no_line ? std::nullopt : std::optional(line);
  }
  return std::nullopt;
}

// Six bits to a byte, the lowest first, with the sign in the lowest bit of all.
int64_t read_line_step(ByteReader& table) {
  int64_t value = 0;
  for (unsigned shift = 0; shift <= 30; shift += 6) {
    const auto byte = table.read<uint8_t>();
    value |= static_cast<int64_t>(byte & 63) << shift;
    if ((byte & 64) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

// From 3.11: entries whose first byte, alone, has the top bit set. It holds a form and a length.
std::optional<int64_t> line_in_locations(ByteReader table, int64_t line, uint64_t offset) {
  constexpr int same_line = 10;  // The next two forms step by one line and by two.
  constexpr int no_columns = 13;
  constexpr int long_form = 14;
  constexpr int no_location = 15;

  for (uint64_t end = 0; !table.rest().empty();) {
    const auto head = table.read<uint8_t>();
    if ((head & 128) == 0) continue;  // Columns, and the line where the expression ends.
    const int form = head >> 3 & 15;
    if (form == no_columns || form == long_form) {
      line += read_line_step(table);
    } else if (form > same_line && form < no_columns) {
      line += form - same_line;
    }
    end += uint64_t{2} * ((head & 7) + 1);
    if (offset < end) return form == no_location ? std::nullopt : std::optional(line);
  }
  return std::nullopt;
}

}  // namespace

std::optional<uint32_t> python_line_at(int minor_version, Bytes table, uint32_t first_line,
                                       uint64_t offset) {
  const auto decode = minor_version == 9    ? line_in_lnotab
                      : minor_version == 10 ? line_in_ranges
                                            : line_in_locations;
  const std::optional<int64_t> line = decode(ByteReader(table), first_line, offset);
  if (!line || *line <= 0 || *line > std::numeric_limits<uint32_t>::max()) return std::nullopt;
  return static_cast<uint32_t>(*line);
}

}  // namespace hotline
