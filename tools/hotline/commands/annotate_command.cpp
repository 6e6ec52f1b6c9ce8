#include "report/heading.h"
#include "report/source/annotation.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/common/report_options.h"

namespace hotline {
namespace {

class AnnotateCommand final : public Command {
 public:
  std::string_view usage() const override { return "[OPTIONS] PROFILE..."; }

  void declare(CommandLine& line) override {
    line.option("context", "N", options_.context, "show N lines around each (default 2)");
    declare_min_share(line, options_.min_share, "lines with under P% of the samples");
    input_.declare(line);
  }

  Result<int> run() override {
    if (input_.filter.no_lines) {
      return usage_failure("annotate needs the lines that --no-lines removes");
    }
    options_.shows_activities = !input_.filter.removes_frames();
    input_.sets_idle_threads_aside = true;
    const auto loaded = input_.load();
    if (!loaded) return loaded.error();
    const Profile& profile = loaded->profile;
    const TextStyle style = stdout_style();
    const auto text = annotation_text(profile, options_, style);
    if (!text && input_.filter.removes_frames()) {
      return text.error().with_fix("Leave out the filters to see the lines that they remove.");
    }
    if (!text) return text.error();
    return print_result(heading_text(profile, style) + with_footer(profile, *text, style));
  }

 private:
  ProfileInput input_;
  AnnotationOptions options_{.min_share = 0.005};
};

}  // namespace

std::unique_ptr<Command> make_annotate_command() { return std::make_unique<AnnotateCommand>(); }

}  // namespace hotline
