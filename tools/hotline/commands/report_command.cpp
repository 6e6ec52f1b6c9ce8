#include <algorithm>

#include "report/heading.h"
#include "report/json.h"
#include "report/source/own_lines.h"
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
    if (!label && !table_.grouping()) {
      return usage_failure("--by: '{}' is not {}", table_.by, groups);
    }
    input_.sets_idle_threads_aside = !json_ && !label;
    const auto loaded = input_.load();
    if (!loaded) return loaded.error();
    const Profile& profile = loaded->profile;
    if (label) {
      if (const auto has = require_label(profile, *label); !has) return has.error();
    }

    std::vector<Row> rows = label ? rows_by(profile, *label) : frame_rows(profile);
    if (!json_)
      return print_result(label ? label_text(profile, rows, *label) : frame_table(profile, rows));
    rows.resize(std::min(rows.size(), table_.limit.value_or(SIZE_MAX)));
    return print_result(to_json(profile, rows));
  }

 private:
  static constexpr std::string_view groups =
      "function, line, module, thread, pid, command, rank, host or job";

  std::vector<Row> frame_rows(const Profile& profile) const {
    std::vector<Row> rows = rows_by(profile, *table_.grouping());
    // Filters always keep the process frame at the root of a stack. Drop its row unless they match
    // it.
    std::erase_if(rows, [this](const Row& row) {
      return row.frame.kind == FrameKind::Root && row.own == 0 && !input_.filter.keeps(row.frame);
    });
    sort_rows(rows, table_.measure);
    return rows;
  }

  std::string label_text(const Profile& profile, std::span<const Row> rows, Label label) const {
    return heading_text(profile, style_) + '\n' +
           balance_text(profile, rows, label, table_.rows_to_show(), style_);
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

  std::string frame_table(const Profile& profile, std::span<const Row> rows) const {
    constexpr size_t lines_to_change = 5;
    std::string text =
        heading_text(profile, style_) + '\n' +
        table_text(profile, rows, table_.by, rows_worth_showing(profile, rows), style_);
    // A user who asks for another grouping or a row limit wants only the table.
    if (table_.grouping() == Grouping::Function && !table_.limit) {
      const std::string lines = own_lines_text(profile, lines_to_change, style_);
      if (!lines.empty()) text += "\nYour lines, with the library time that they cause:\n" + lines;
    }
    return text + '\n' + footer_text(profile, style_);
  }

  ProfileInput input_;
  TableOptions table_;
  bool json_ = false;
  TextStyle style_ = stdout_style();
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace hotline
