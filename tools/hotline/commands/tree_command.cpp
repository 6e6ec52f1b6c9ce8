#include "report/heading.h"
#include "report/tree.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/common/report_options.h"

namespace hotline {
namespace {

class TreeCommand final : public Command {
 public:
  std::string_view usage() const override { return "[OPTIONS] PROFILE..."; }

  void declare(CommandLine& line) override {
    line.option("depth", "N", depth_, "show N levels, or all for 0 (default)");
    declare_min_share(line, min_share_, "calls with under P% of the samples");
    input_.declare(line);
  }

  Result<int> run() override {
    const auto loaded = input_.load();
    if (!loaded) return loaded.error();
    const Profile& profile = loaded->profile;
    const TextStyle style = stdout_style();
    const std::string tree = tree_text(profile, {min_share_, unless_zero(depth_)}, style);
    return print_result(heading_text(profile, style) + '\n' +
                        (input_.filter.mine ? with_footer(profile, tree, style) : tree));
  }

 private:
  ProfileInput input_;
  uint32_t depth_ = 0;
  double min_share_ = 0.005;
};

}  // namespace

std::unique_ptr<Command> make_tree_command() { return std::make_unique<TreeCommand>(); }

}  // namespace hotline
