#include "report/findings/explanation.h"
#include "report/findings/explanation_text.h"
#include "report/findings/job_ranking.h"
#include "report/heading.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/common/report_options.h"

namespace hotline {
namespace {

class ExplainCommand final : public Command {
 public:
  std::string_view usage() const override { return "[OPTIONS] PROFILE..."; }

  void declare(CommandLine& line) override {
    line.option("by", "job", by_, "rank jobs by the core-hours that they waste");
    line.option("limit", "N", limit_,
                "with --by job, show N jobs, or all for 0 (default: 25, and all as JSON)");
    line.flag("json", json_, "print JSON");
    input_.declare(line);
  }

  Result<int> run() override {
    if (!by_.empty() && by_ != "job") return usage_failure("--by: '{}' is not job", by_);
    input_.options.with_timeline = true;
    input_.options.most_intervals = most_slices_of_a_run;
    input_.filter.only_disowns = true;
    input_.keeps_time_for_memory = true;
    input_.sets_idle_threads_aside = true;
    return by_.empty() ? explain_run() : rank_jobs();
  }

 private:
  Result<int> explain_run() const {
    const auto loaded = input_.load();
    if (!loaded) return loaded.error();
    const Profile& profile = loaded->profile;
    const Explanation explanation = explain(profile);
    if (json_) return print_result(explanation_json(profile, explanation).dump() + '\n');
    const TextStyle style = stdout_style();
    return print_result(heading_text(profile, style) +
                        explanation_text(profile, explanation, style));
  }

  Result<int> rank_jobs() const {
    constexpr uint32_t a_screenful = 25;
    JobRanking ranking;
    const auto loaded =
        input_.load_parts(JobRanking::job_of, std::bind_front(&JobRanking::add, &ranking));
    if (!loaded) return loaded.error();
    if (json_) return print_result(ranking.json(unless_zero(limit_ == unset ? 0 : limit_)));
    return print_result(
        ranking.text(unless_zero(limit_ == unset ? a_screenful : limit_), stdout_style()));
  }

  static constexpr uint32_t unset = UINT32_MAX;

  ProfileInput input_;
  std::string by_;
  uint32_t limit_ = unset;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<ExplainCommand>(); }

}  // namespace hotline
