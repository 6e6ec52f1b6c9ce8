#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hotline {

// Which source lines the lines of a C or C++ file came from, going by the comments that Cython
// puts before each function and statement.
class GeneratedC {
 public:
  struct Origin {
    std::string_view file;  // As Cython was given it, or a word such as "View.MemoryView".
    uint32_t line = 0;
    uint32_t function_line = 0;
  };

  // Nothing if Cython did not write `text`.
  static std::optional<GeneratedC> parse(std::string_view text);

  // Of `line`, in the C function that starts at `function_line`.
  std::optional<Origin> origin_of(uint32_t line, uint32_t function_line) const;
  // Whether the C function that starts at this line has such a comment of its own.
  bool starts_source_function(uint32_t function_line) const;

  // The module's PyInit function. It comes after all of the user's code, so nearly any edit moves
  // it.
  const std::string& init_symbol() const { return init_symbol_; }
  uint32_t init_line() const { return init_line_; }

 private:
  struct Mark {
    uint32_t c_line;
    uint32_t file;  // Into files_.
    uint32_t line;
  };

  void read_line(std::string_view text, uint32_t number);
  static const Mark* last_before(const std::vector<Mark>& marks, uint32_t c_line);

  std::vector<std::string> files_;
  std::vector<Mark> marks_;
  std::vector<Mark> function_marks_;  // Those outside any function.
  std::string init_symbol_;
  uint32_t init_line_ = 0;
};

}  // namespace hotline
