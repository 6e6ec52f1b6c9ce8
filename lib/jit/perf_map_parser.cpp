#include "jit/perf_map_parser.h"

#include <algorithm>
#include <optional>

#include "base/text.h"

namespace hotline {
namespace {

std::optional<uint64_t> take_hex_field(std::string_view& line) {
  const auto* const end = std::ranges::find_if(line, [](char c) { return c == ' ' || c == '\t'; });
  std::string_view field(line.begin(), end);
  line = trim(line.substr(field.size()));
  if (!consume_prefix(field, "0x")) consume_prefix(field, "0X");
  return parse_integer<uint64_t>(field, 16);
}

std::optional<PerfMapParser::Entry> parse_map_line(std::string_view line) {
  const auto start = take_hex_field(line);
  const auto size = take_hex_field(line);
  if (!start || !size || line.empty() || *start + *size < *start) return std::nullopt;
  return PerfMapParser::Entry{{ImageAddress(*start), ImageAddress(*start + *size)}, line};
}

}  // namespace

void PerfMapParser::feed(std::string_view text, const Visitor& visit) {
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    if (unfinished_.empty()) {
      finish_line(text.substr(0, end), visit);
    } else {
      keep(text.substr(0, end));
      finish_line(unfinished_, visit);
      unfinished_.clear();
    }
    text.remove_prefix(end + 1);
  }
  keep(text);
}

void PerfMapParser::keep(std::string_view text) {
  unfinished_ += text.substr(0, max_line_length + 1 - unfinished_.size());
}

void PerfMapParser::finish_line(std::string_view line, const Visitor& visit) {
  ++lines_;
  if (line.size() <= max_line_length) {
    if (lines_ == 1) consume_prefix(line, "\xEF\xBB\xBF");
    line = trim(line);
    if (line.empty()) return;
    if (const auto entry = parse_map_line(line)) {
      if (!entry->range.empty()) visit(*entry);
      return;
    }
  }
  if (bad_lines_++ == 0) first_bad_line_ = lines_;
}

}  // namespace hotline
