#include "tools/hotline/common/report_options.h"

#include "base/text.h"

namespace hotline {
namespace {

constexpr size_t default_table_rows = 25;

}  // namespace

void TableOptions::declare(CommandLine& line, std::string_view groups) {
  line.option("by", "GROUP", by, fmt::format("one row for each {} (default {})", groups, by));
  const auto set_measure = [this](const std::string& value) -> Result<void> {
    if (value != "own" && value != "total") return failure("'{}' is not own or total", value);
    measure = value == "own" ? Measure::Own : Measure::Total;
    return {};
  };
  line.option("sort", "own|total", set_measure,
              "go by the time in a row itself (default), or with all that it calls");
  const auto set_limit = [this](const std::string& value) -> Result<void> {
    const auto number = parse_integer<uint32_t>(value);
    if (!number) return failure("'{}' is not a number of rows", value);
    limit = unless_zero(*number);
    return {};
  };
  line.option("limit", "N", set_limit,
              fmt::format("show N rows, or all for 0 (default: up to {})", default_table_rows));
}

std::optional<Grouping> TableOptions::grouping() const {
  if (by == "function") return Grouping::Function;
  if (by == "line") return Grouping::Line;
  if (by == "module") return Grouping::Module;
  return std::nullopt;
}

size_t TableOptions::rows_to_show() const { return limit.value_or(default_table_rows); }

void declare_min_share(CommandLine& line, double& min_share, std::string_view what) {
  const auto assign = [&min_share](std::string_view value) -> Result<void> {
    consume_suffix(value, "%");
    const auto number = parse_decimal(value);
    if (!number || *number < 0 || *number > 100) {
      return failure("'{}' is not a percentage from 0 to 100", value);
    }
    min_share = *number / 100;
    return {};
  };
  line.option("min-percent", "P", assign,
              fmt::format("leave out {} (default {:g})", what, 100 * min_share));
}

}  // namespace hotline
