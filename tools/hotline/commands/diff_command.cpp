#include "base/atomic_file.h"
#include "flamegraph/flamegraph.h"
#include "profile/formats/folded/folded_writer.h"
#include "profile/operations/merge.h"
#include "profile/operations/time_span.h"
#include "report/diff/alignment.h"
#include "report/diff/changes.h"
#include "report/heading.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/common/profile_output.h"
#include "tools/hotline/common/report_options.h"

namespace hotline {
namespace {

Result<Scale> parse_scale(std::string_view text) {
  if (text != "time" && text != "share") return failure("'{}' is not time or share", text);
  return text == "time" ? Scale::Time : Scale::Share;
}

class DiffCommand final : public Command {
 public:
  std::string_view usage() const override {
    return "[OPTIONS] BEFORE AFTER\n[OPTIONS] TWO-COLUMN.folded";
  }

  void declare(CommandLine& line) override {
    table_.declare(line, groups);
    line.option("scale", "time|share", parsed_into(scale_, parse_scale),
                "compare seconds (default, where both runs have them) or shares");
    line.flag("json", json_, "print JSON, with all rows unless --limit is given");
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
    const bool has_seconds = Seconds(before).are_known() && Seconds(after).are_known();
    if (scale_ == Scale::Time && shows_memory(after.metadata)) {
      return usage_failure("--scale time does not apply to memory")
          .with_fix("Leave it out to compare bytes.");
    }
    if (scale_ == Scale::Time && !has_seconds) {
      return failure("--scale time: a profile does not say how long its samples are")
          .with_fix("Folded text has only counts. Compare .pb.gz files, or use --scale share.");
    }
    const Scale natural = has_seconds ? Scale::Time : Scale::Share;
    const Scale scale = scale_.value_or(shows_memory(after.metadata) ? Scale::Memory : natural);
    if (outputs_.empty()) return print_result(table(before, after, scale));

    for (const std::string& path : outputs_) {
      const Result<std::string> content =
          is_folded_output(path)
              ? two_columns(before, after)
              : render_differential_flame_graph(
                    before, after,
                    {.normalise = scale == Scale::Share, .compares_time = scale == Scale::Time});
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
    const bool with_lines = !outputs_.empty() || table_.grouping() == Grouping::Line;
    AlignedProfile aligned = aligned_with(first->profile, second->profile, with_lines);
    std::ranges::for_each(aligned.advice, print_advice);
    second->before = std::move(aligned.profile);
    return second;
  }

  // Scripts rely on equal totals, so only an explicit --scale changes that.
  Result<std::string> two_columns(const Profile& before, const Profile& after) const {
    if (shows_memory(after.metadata) && !scale_) return to_folded(before, after, 1);
    if (scale_ != Scale::Time) return to_folded(before, after);
    return to_folded(before, after, Seconds(before).per_sample() / Seconds(after).per_sample());
  }

  std::string table(const Profile& before, const Profile& after, Scale scale) const {
    const Comparison comparison = compare(before, after, *table_.grouping(), table_.measure, scale);
    if (json_) return changes_json(comparison, table_.limit.value_or(SIZE_MAX));
    const TextStyle style = stdout_style();
    const std::string title = fmt::format(
        "{} {} by {}", table_.measure == Measure::Own ? "Own" : "Total", name_of(scale), table_.by);
    const std::string changes = changes_text(comparison, title, table_.rows_to_show(), style);
    const bool needs_footer = input_.filter.mine || shows_memory(after.metadata);
    return fmt::format("Before: {}After:  {}\n{}", heading_text(before, style),
                       heading_text(after, style),
                       needs_footer ? with_footer(after, changes, style) : changes);
  }

  ProfileInput input_;
  TableOptions table_;
  std::vector<std::string> outputs_;
  std::optional<Scale> scale_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_diff_command() { return std::make_unique<DiffCommand>(); }

}  // namespace hotline
