#include "base/atomic_file.h"
#include "flamegraph/flamegraph.h"
#include "profile/formats/folded/folded_writer.h"
#include "profile/operations/merge.h"
#include "report/changes.h"
#include "report/heading.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/common/profile_output.h"
#include "tools/hotline/common/report_options.h"

namespace hotline {
namespace {

class DiffCommand final : public Command {
 public:
  std::string_view usage() const override {
    return "[OPTIONS] BEFORE AFTER\n[OPTIONS] TWO-COLUMN.folded";
  }

  void declare(CommandLine& line) override {
    table_.declare(line, groups);
    line.option("output,o", "FILE", outputs_,
                "instead of the table: .svg, or two-column .folded; - is folded on stdout");
    input_.declare(line);
  }

  Result<int> run() override {
    if (!table_.grouping()) return usage_failure("--by: '{}' is not {}", table_.by, groups);
    for (const std::string& path : outputs_) {
      if (const auto checked = check(path); !checked) return checked.error();
    }
    const auto both = load_both();
    if (!both) return both.error();
    const Profile& before = *both->before;
    const Profile& after = both->profile;
    if (outputs_.empty()) return print_result(table(before, after));

    for (const std::string& path : outputs_) {
      const Result<std::string> content =
          is_folded_output(path)
              ? to_folded(before, after)
              : render_differential_flame_graph(before, after, {.normalise = true});
      if (!content) return content.error().within(path);
      if (const auto written = write_output(path, *content); !written) return written.error();
    }
    return 0;
  }

 private:
  static constexpr std::string_view groups = "function, line or module";

  static Result<void> check(const std::string& path) {
    if (is_folded_output(path) || path.ends_with(".svg")) return check_output(path);
    return usage_failure("cannot write a difference to '{}'", path)
        .with_fix("End it in .svg or .folded, or give - for folded stacks on stdout.");
  }

  Result<LoadedProfile> load_both() const {
    const std::span<const std::string> operands = input_.operands;
    const Error wrong_count = usage_failure("diff takes two profiles, BEFORE and AFTER");
    if (operands.empty() || operands.size() > 2) return wrong_count;
    auto first = input_.load(operands.first(1));
    if (!first) return first;
    if (operands.size() == 1) return first->before ? std::move(first) : wrong_count;

    auto second = input_.load(operands.last(1));
    if (!second) return second;
    const auto same = check_same_event(first->profile.metadata, second->profile.metadata);
    if (!same) return same.error().within(operands.back());
    second->before = std::move(first->profile);
    return second;
  }

  std::string table(const Profile& before, const Profile& after) const {
    const TextStyle style = stdout_style();
    const std::string title =
        fmt::format("{} share by {}", table_.measure == Measure::Own ? "Own" : "Total", table_.by);
    return fmt::format(
        "Before: {}After:  {}\n{}{}", heading_text(before, style), heading_text(after, style),
        changes_text(changes_between(before, after, *table_.grouping(), table_.measure), title,
                     table_.rows_to_show(), style),
        input_.filter.mine ? '\n' + footer_text(after, style) : "");
  }

  ProfileInput input_;
  TableOptions table_;
  std::vector<std::string> outputs_;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace hotline
