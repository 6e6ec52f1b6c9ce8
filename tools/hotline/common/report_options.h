#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/command_line.h"
#include "report/rows.h"

// What the commands that print tables and trees share.
namespace hotline {

struct TableOptions {
  std::string by = "function";
  Measure measure = Measure::Own;
  std::optional<size_t> limit;

  // `groups` lists what --by takes: "function, line or module".
  void declare(CommandLine& line, std::string_view groups);

  std::optional<Grouping> grouping() const;
  // About a screenful unless --limit is given.
  size_t rows_to_show() const;
};

// --min-percent, as a fraction. The default in the help is its value now.
void declare_min_share(CommandLine& line, double& min_share, std::string_view what);

// The number of a --limit or --depth, where 0 means that there is none.
inline size_t unless_zero(uint32_t limit) { return limit == 0 ? SIZE_MAX : limit; }

}  // namespace hotline
