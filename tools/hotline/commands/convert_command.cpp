#include <algorithm>

#include "base/atomic_file.h"
#include "flamegraph/html/report_page.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/profile_input.h"
#include "tools/hotline/common/profile_output.h"

namespace hotline {
namespace {

class ConvertCommand final : public Command {
 public:
  std::string_view usage() const override { return "[OPTIONS] PROFILE... -o FILE"; }

  void declare(CommandLine& line) override {
    line.option("output,o", "FILE", outputs_,
                "repeatable; " + output_extensions() + "; - is folded on stdout");
    line.option("title", "TEXT", title_, "in place of the recorded command");
    input_.declare(line);
  }

  Result<int> run() override {
    if (outputs_.empty()) {
      return usage_failure("no output given")
          .with_fix("Add -o FILE, or -o - for folded stacks on stdout.");
    }
    if (const auto usable = check_profile_outputs(outputs_); !usable) return usable.error();
    input_.options.with_timeline = std::ranges::any_of(outputs_, output_holds_times);
    if (input_.filter.removes_frames()) {
      const auto pages = std::ranges::stable_partition(
          outputs_, [](const std::string& path) { return profile_extension_of(path) != ".html"; });
      if (const auto done = write_pages_with_hidden_frames(pages); !done) return done.error();
      outputs_.erase(pages.begin(), pages.end());
      if (outputs_.empty()) return 0;
    }
    // The filters may remove the frames by which the graph's writer would know idle threads.
    input_.sets_idle_threads_aside = std::ranges::all_of(
        outputs_, [](const std::string& path) { return profile_extension_of(path) == ".svg"; });
    const auto loaded = load(input_);
    if (!loaded) return loaded.error();
    if (loaded->before) {
      print_advice({"the input has two counts on each line, and only the second is converted",
                    "`hotline diff` and `hotline flamegraph` use both."});
    }
    if (std::ranges::any_of(outputs_, is_folded_output) && loaded->profile.has_fractions()) {
      print_advice(
          {"counts with fractions are rounded in folded output", "A .pb.gz file keeps them."});
    }
    if (const auto done = write_profiles(loaded->profile, outputs_); !done) return done.error();
    return 0;
  }

 private:
  Result<LoadedProfile> load(const ProfileInput& input) const {
    auto loaded = input.load();
    if (loaded && !title_.empty()) loaded->profile.metadata.command = title_;
    return loaded;
  }

  // A page judges whole stacks, so it gets all frames, and hides them itself.
  Result<void> write_pages_with_hidden_frames(std::span<const std::string> paths) const {
    if (paths.empty()) return {};
    ProfileInput input = input_;
    input.filter.only_disowns = true;
    const auto loaded = load(input);
    if (!loaded) return loaded.error();
    const std::string page = render_report_page(loaded->profile, input.filter);
    for (const std::string& path : paths) {
      if (auto written = write_output(path, page); !written) return written;
    }
    return {};
  }

  ProfileInput input_;
  std::vector<std::string> outputs_;
  std::string title_;
};

}  // namespace

std::unique_ptr<Command> make_convert_command() { return std::make_unique<ConvertCommand>(); }

}  // namespace hotline
