#include <cmath>

#include "base/text.h"
#include "report/callers.h"
#include "report/heading.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/common/report_options.h"

namespace hotline {
namespace {

class CallersCommand final : public Command {
 public:
  std::string_view usage() const override { return "[OPTIONS] REGEX PROFILE..."; }

  void declare(CommandLine& line) override {
    line.option("depth", "N", depth_, "show N levels of callers, or all for 0 (default 4)");
    declare_min_share(line, min_share_, "callers with under P% of the matching samples");
    input_.declare(line);
  }

  Result<int> run() override {
    if (input_.operands.size() < 2) {
      return usage_failure("callers takes a regular expression and a profile")
          .with_fix("For example: hotline callers arraymath hotline.pb.gz");
    }
    const auto pattern = Pattern::compile(input_.operands.front());
    if (!pattern) return pattern.error();
    input_.operands.erase(input_.operands.begin());
    input_.filter.spare = *pattern;
    const auto loaded = input_.load();
    if (!loaded) return loaded.error();
    const Profile& profile = loaded->profile;

    const auto matches = [&](const Frame& frame) { return pattern->found_in(frame_text(frame)); };
    const Callers callers = find_callers(
        profile, {.matches = matches, .min_share = min_share_, .max_depth = unless_zero(depth_)});
    if (callers.weight == 0) {
      return failure("no frame matches '{}'", pattern->expression())
          .with_fix(
              "`hotline report --sort total` lists the frames. In front, (?i) ignores case and \\Q "
              "takes the rest as it is.");
    }
    const TextStyle style = stdout_style();
    return print_result(fmt::format(
        "{}{} ({}) pass through frames that match '{}':\n{}", heading_text(profile, style),
        shows_memory(profile.metadata)
            ? bytes_text(callers.weight)
            : counted(std::round(profile.count_of(callers.weight)), "sample"),
        percent(share_of(profile, callers.weight)), printable(pattern->expression()),
        with_footer(
            profile,
            matches_text(profile, matches, style) + '\n' + callers_text(profile, callers, style),
            style)));
  }

 private:
  ProfileInput input_;
  uint32_t depth_ = 4;
  double min_share_ = 0.005;
};

}  // namespace

std::unique_ptr<Command> make_callers_command() { return std::make_unique<CallersCommand>(); }

}  // namespace hotline
