#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/address.h"

namespace hotline {

// Reads the lines of a perf map, "START SIZE NAME" in hex, from text that comes in pieces.
class PerfMapParser {
 public:
  // Room for a C++ template's name or a regular expression.
  static constexpr size_t max_line_length = size_t{16} << 10;

  struct Entry {
    ImageRange range;
    std::string_view name;
  };
  using Visitor = std::function<void(const Entry&)>;

  // Visits each line that `text` completes.
  void feed(std::string_view text, const Visitor& visit);

  uint64_t bad_lines() const { return bad_lines_; }
  uint64_t first_bad_line() const { return first_bad_line_; }

 private:
  void keep(std::string_view text);
  void finish_line(std::string_view line, const Visitor& visit);

  std::string unfinished_;  // The line so far, up to one byte over `max_line_length`.
  uint64_t lines_ = 0;
  uint64_t bad_lines_ = 0;
  uint64_t first_bad_line_ = 0;
};

}  // namespace hotline
