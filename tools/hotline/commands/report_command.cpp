#include <algorithm>

#include "report/heading.h"
#include "report/json.h"
#include "report/memory/memory_text.h"
#include "report/source/own_lines.h"
#include "report/split_tables.h"
#include "report/table.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/common/report_options.h"

namespace hotline {
namespace {

class ReportCommand final : public Command {
 public:
  std::string_view usage() const override { return "[OPTIONS] PROFILE..."; }

  void declare(CommandLine& line) override {
    table_.declare(line, groups);
    line.flag("json", json_, "print JSON, with all rows unless --limit is given");
    input_.declare(line);
  }

  Result<int> run() override {
    const std::optional<Label> label = label_named(table_.by);
    const bool by_activity = table_.by == "activity";
    if (!label && !by_activity && !table_.grouping()) {
      return usage_failure("--by: '{}' is not {}", table_.by, groups);
    }
    input_.sets_idle_threads_aside = !json_ && !label;
    input_.filter.only_disowns = by_activity;
    const auto loaded = input_.load();
    if (!loaded) return loaded.error();
    const Profile& profile = loaded->profile;
    if (label) {
      if (const auto has = require_label(profile, *label); !has) return has.error();
    }

    if (json_) {
      std::vector<Row> rows = rows_of(profile);
      rows.resize(std::min(rows.size(), table_.limit.value_or(SIZE_MAX)));
      return print_result(to_json(profile, rows));
    }
    const std::string heading = heading_text(profile, style_);
    if (label) {
      return print_result(
          heading + '\n' +
          balance_text(profile, rows_of(profile), *label, table_.rows_to_show(), style_));
    }
    return print_result(heading + with_footer(profile, tables(profile), style_));
  }

 private:
  static constexpr std::string_view groups =
      "function, line, module, activity, thread, pid, command, rank, host or job";

  std::vector<Row> rows_of(const Profile& profile) const {
    if (const std::optional<Label> label = label_named(table_.by)) return rows_by(profile, *label);
    if (!table_.grouping()) return rows_by_activity(profile);
    std::vector<Row> rows = rows_by(profile, *table_.grouping());
    // Filters always keep the process frame at the root of a stack. Drop its row unless they match
    // it.
    std::erase_if(rows, [this](const Row& row) {
      return row.frame.kind == FrameKind::Root && row.own == 0 && !input_.filter.keeps(row.frame);
    });
    sort_rows(rows, table_.measure);
    return rows;
  }

  // A long tail of light rows would push the heavy ones off the screen.
  size_t rows_worth_showing(const Profile& profile, std::span<const Row> rows) const {
    constexpr double light = 0.005;
    constexpr size_t at_least = 10;
    if (table_.limit) return *table_.limit;
    const size_t heavy = std::ranges::count_if(rows, [&](const Row& row) {
      return share_of(profile, row.weight(table_.measure)) >= light;
    });
    return std::clamp(heavy, at_least, table_.rows_to_show());
  }

  std::string table(const Profile& profile, bool is_part) const {
    const auto is_julia = [](const Frame& frame) { return frame.file.starts_with("julia/base/"); };
    const bool by_function = table_.grouping() == Grouping::Function;
    std::vector<Row> rows = by_function && std::ranges::any_of(profile.frames(), is_julia)
                                ? rows_of(without_julia_primitives(profile))
                                : rows_of(profile);
    // For a part, that row would be all the others.
    if (is_part)
      std::erase_if(rows, [](const Row& row) { return is_marker(row.frame, markers::filtered); });
    return table_text(profile, rows, table_.by, rows_worth_showing(profile, rows), style_);
  }

  std::string tables(const Profile& profile) const {
    constexpr size_t lines_to_change = 5;
    const size_t splits = input_.filter.split.size() + (input_.filter.splits_by_activity ? 1 : 0);
    std::string text = splits == 0
                           ? '\n' + table(profile, false)
                           : split_tables_text(
                                 profile, splits,
                                 [this](const Profile& part) { return table(part, true); }, style_);
    if (table_.grouping() != Grouping::Function) return text;
    if (shows_memory(profile.metadata)) {
      return text + "\nYour lines, with what libraries touch for them:\n" +
             memory_lines_text(profile, std::min(2 * lines_to_change, table_.rows_to_show()),
                               style_);
    }
    const std::string lines =
        own_lines_text(profile, std::min(lines_to_change, table_.rows_to_show()), style_);
    return lines.empty() ? text
                         : text + "\nYour lines, with the library time that they cause:\n" + lines;
  }

  ProfileInput input_;
  TableOptions table_;
  bool json_ = false;
  TextStyle style_ = stdout_style();
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace hotline
