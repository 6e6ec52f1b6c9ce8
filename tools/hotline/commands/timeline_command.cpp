#include <utility>

#include "profile/operations/time_span.h"
#include "report/heading.h"
#include "report/time/lanes.h"
#include "report/time/phase_table.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/common/report_options.h"

namespace hotline {
namespace {

class TimelineCommand final : public Command {
 public:
  std::string_view usage() const override { return "[OPTIONS] PROFILE..."; }

  void declare(CommandLine& line) override {
    line.option("limit", "N", limit_, "with --split, show N lanes, or all for 0 (default 32)");
    line.flag("json", json_, "print the phases as JSON");
    input_.declare(line);
  }

  Result<int> run() override {
    const std::vector<Label> lanes = std::exchange(input_.filter.split, {});
    input_.options.with_timeline = true;
    input_.filter.only_disowns = true;
    input_.keeps_time_for_memory = true;
    input_.sets_idle_threads_aside = true;
    const auto loaded = input_.load();
    if (!loaded) return loaded.error();
    const Profile& profile = loaded->profile;
    if (!has_times(profile)) return lacks_times().within("the profile");

    const std::vector<Phase> phases = phases_of(profile);
    if (json_) return print_result(phases_json(profile, phases));
    const TextStyle style = stdout_style();
    std::string text = heading_text(profile, style) + '\n' + phases_text(profile, phases, style);
    for (const Label label : lanes) {
      if (const auto has = require_label(profile, label); !has) return has.error();
      text += '\n' + lanes_text(profile, label, unless_zero(limit_), style);
    }
    return print_result(text);
  }

 private:
  ProfileInput input_;
  uint32_t limit_ = 32;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_timeline_command() { return std::make_unique<TimelineCommand>(); }

}  // namespace hotline
