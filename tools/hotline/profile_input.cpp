#include "tools/hotline/profile_input.h"

#include "tools/hotline/console.h"

namespace hotline {
namespace {

CommandLine::Parser pattern_into(std::vector<Pattern>& patterns) {
  return [&patterns](const std::string& value) -> Result<void> {
    auto pattern = Pattern::compile(value);
    if (!pattern) return pattern.error();
    patterns.push_back(std::move(*pattern));
    return {};
  };
}

CommandLine::Parser label_into(std::vector<Label>& labels) {
  return [&labels](const std::string& value) -> Result<void> {
    const std::optional<Label> label = label_named(value);
    if (!label) return failure("'{}' is not thread, pid, rank, host or job", value);
    labels.push_back(*label);
    return {};
  };
}

CommandLine::Parser time_into(std::optional<WallTime>& target) {
  return [&target](const std::string& value) -> Result<void> {
    const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
    const auto time = parse_time(value, now);
    if (!time) return time.error();
    target = *time;
    return {};
  };
}

}  // namespace

void declare_filter(CommandLine& line, Filter& filter) {
  line.flag("mine", filter.mine,
            "keep only your own frames, so that library time lands on the "
            "line that called it");
  line.option("only", "REGEX", pattern_into(filter.only), "keep only the matching frames");
  line.option("hide", "REGEX", pattern_into(filter.hide), "remove the matching frames");
  line.option("focus", "REGEX", pattern_into(filter.focus),
              "keep only the stacks through a matching frame");
  line.flag("no-lines", filter.no_lines, "one frame per function");
  line.option("split", "LABEL", label_into(filter.split),
              "add the thread, pid, rank, host or job as a frame under the root");
}

Result<void> require_label(const Profile& profile, Label label) {
  if (profile.entries().empty() || has_label(profile, label)) return {};
  return failure("the profile does not say which {} a sample belongs to", name_of(label))
      .with_fix(profile.metadata.event.empty()
                    ? "Folded files have no labels. Read the recording's .pb.gz file."
                    : "Ranks and jobs are known only for programs started by MPI, Slurm or PBS.");
}

void ProfileInput::declare(CommandLine& line) {
  declare_filter(line, filter);
  line.option("since", "TIME", time_into(options.since),
              "only the windows from this time on: 2h, 22:00, 2026-12-25, ...");
  line.option("until", "TIME", time_into(options.until), "only the windows before this time");
  line.operands(operands);
}

Result<LoadedProfile> ProfileInput::load(std::span<const std::string> paths) const {
  if (paths.empty()) {
    return usage_failure("no profile given")
        .with_fix("Name a file such as hotline.pb.gz, a folder of them, or - for stdin.");
  }
  auto loaded = load_profiles(paths, options);
  if (!loaded) return loaded;
  for (const Advice& advice : loaded->advice) print_advice(advice);
  if (filter.changes_nothing()) return loaded;

  for (const Label label : filter.split) {
    if (const auto has = require_label(loaded->profile, label); !has) {
      print_advice({has.error().cause, has.error().fix});
    }
  }
  loaded->profile = filtered(loaded->profile, filter);
  if (loaded->before) loaded->before = filtered(*loaded->before, filter);
  if (loaded->profile.entries().empty() && !filter.focus.empty()) {
    print_advice({"no stack has a frame that matches --focus",
                  "`hotline report --sort total` lists the frames."});
  }
  return loaded;
}

}  // namespace hotline
