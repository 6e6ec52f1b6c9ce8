#include "tools/hotline/common/profile_input.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/operations/idle_threads.h"
#include "profile/operations/value_choice.h"
#include "report/source/source_lines.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/common/owner_options.h"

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

CommandLine::Parser split_into(Filter& filter) {
  return [&filter](const std::string& value) -> Result<void> {
    if (const std::optional<Label> label = label_named(value)) {
      filter.split.push_back(*label);
    } else if (value == "activity") {
      filter.splits_by_activity = true;
    } else {
      return failure("'{}' is not thread, pid, command, rank, host, job or activity", value);
    }
    return {};
  };
}

CommandLine::Parser activities_into(std::vector<Activity>& activities) {
  return [&activities](const std::string& list) -> Result<void> {
    for (const std::string_view name : split(list, ',')) {
      const std::optional<Activity> activity = activity_named(trim(name));
      if (!activity) {
        return failure("'{}' is not an activity", name)
            .with_fix(fmt::format("Choose from: {}.", fmt::join(activity_names, ", ")));
      }
      activities.push_back(*activity);
    }
    return {};
  };
}

// `parse` also gets the present time.
template <class Target, class Parse>
CommandLine::Parser time_into(Target& target, Parse parse) {
  return parsed_into(target, [parse](std::string_view text) {
    return parse(text, std::chrono::floor<std::chrono::seconds>(WallClock::now()));
  });
}

Error no_profile_given() {
  return usage_failure("no profile given")
      .with_fix("Name a file such as hotline.pb.gz, a folder of them, or - for stdin.");
}

CommandLine::Parser renaming_into(std::map<std::string, std::string>& renamed_files) {
  return [&renamed_files](const std::string& value) -> Result<void> {
    std::string_view path = value;
    const std::string_view file = take_until(path, '=');
    if (file.empty() || path.empty()) return failure("'{}' is not of the form FILE=PATH", value);
    renamed_files[std::string(file)] = path;
    return {};
  };
}

// Gives a filtered profile the text of the files that --source names.
Result<void> read_renamed_sources(const Filter& filter, Profile& profile) {
  for (const auto& [file, path] : filter.renamed_files) {
    const auto content = read_file(path);
    if (!content) return content.error().within("--source");
    if (std::ranges::count(profile.frames(), path, &Frame::file) == 0) {
      print_advice({fmt::format("--source: no frame is from '{}'", file),
                    "Write FILE as `hotline report --by line` shows it."});
    }
    profile.sources.erase(file);
    profile.sources[path] = numbered_lines(*content);
  }
  return {};
}

void advise_on_places(const OwnerOverrides& owners, std::span<const std::string> places,
                      const Profile& profile) {
  for (const std::string& place : places) {
    if (owners.is_used(place, profile.frames())) continue;
    print_advice({fmt::format("no frame is from '{}'", printable(place)),
                  "Give a path, or a folder's or module's name as `hotline report` shows it."});
  }
}

}  // namespace

void declare_dropping(CommandLine& line, Filter& filter) {
  line.option("drop", "REGEX", pattern_into(filter.drop),
              "remove the stacks through a matching frame; shares are of the rest");
  line.option("without", "ACTIVITY,...", activities_into(filter.without),
              "the same by activity: import,compile skips the warm-up");
}

void declare_filter(CommandLine& line, Filter& filter) {
  line.flag("mine", filter.mine,
            "keep only your own frames, so that library time lands on the "
            "line that called it");
  line.option("only", "REGEX", pattern_into(filter.only), "keep only the matching frames");
  line.option("hide", "REGEX", pattern_into(filter.hide), "remove the matching frames");
  line.option("focus", "REGEX", pattern_into(filter.focus),
              "keep only the stacks through a matching frame");
  declare_dropping(line, filter);
  line.flag("no-lines", filter.no_lines, "one frame per function");
  line.option(
      "split", "LABEL", split_into(filter),
      "add the thread, pid, command, rank, host, job or activity as a frame under the root");
}

Result<void> require_label(const Profile& profile, Label label) {
  if (profile.entries().empty() || has_label(profile, label)) return {};
  return failure("the profile does not say which {} a sample belongs to", name_of(label))
      .with_fix(profile.metadata.event.empty()
                    ? "Folded files have no labels. Read the recording's .pb.gz file."
                    : "Ranks and jobs are known only for programs started by MPI, Slurm or PBS.");
}

void ProfileInput::declare(CommandLine& line) {
  line.flag("memory", wants_memory_, "show resident memory at its peak, from `record --memory`");
  line.option("value", "EVENT", value_, "show this one of the events of `record -e A,B`");
  declare_filter(line, filter);
  declare_owner_options(line, filter.owners, &named_places_);
  line.option("from", "WHEN", time_into(options.from, parse_cut_point),
              "only the samples from then on: seconds from the start, or if negative from the end, "
              "or a TIME");
  line.option("to", "WHEN", time_into(options.to, parse_cut_point), "only the samples before then");
  line.option("since", "TIME", time_into(options.since, parse_time),
              "only the windows from this time on: 2h, 22:00, 2026-12-25, ...");
  line.option("until", "TIME", time_into(options.until, parse_time),
              "only the windows before this time");
  line.option("source", "FILE=PATH", renaming_into(filter.renamed_files),
              "the source file that was recorded as FILE is now at PATH");
  line.operands(operands);
}

Result<void> ProfileInput::choose_value(Profile& profile) const {
  const std::string memory = memory_column().type;
  const std::string& name = wants_memory_ ? memory : value_;
  if (!value_.empty() && value_ != name) {
    return usage_failure("both --memory and --value are given").with_fix("Leave one out.");
  }
  if (name.empty()) return {};
  auto chosen = with_value_as_weight(profile, name);
  if (!chosen) return chosen.error();
  if (name != memory || !keeps_time_for_memory) profile = std::move(*chosen);
  return {};
}

Result<LoadedProfile> ProfileInput::load(std::span<const std::string> paths) const {
  if (paths.empty()) return no_profile_given();
  auto loaded = load_profiles(paths, options);
  if (!loaded) return loaded;
  for (const Advice& advice : loaded->advice) print_advice(advice);
  if (const auto chosen = choose_value(loaded->profile); !chosen) return chosen.error();
  if (sets_idle_threads_aside && filter.focus.empty() && filter.split.empty()) {
    auto rest = without_idle_threads(loaded->profile, filter.owners);
    if (rest) loaded->profile = std::move(*rest);
  }
  if (filter.changes_nothing()) return loaded;

  for (const Label label : filter.split) {
    if (const auto has = require_label(loaded->profile, label); !has) {
      print_advice({has.error().cause, has.error().fix});
    }
  }
  advise_on_places(filter.owners, named_places_, loaded->profile);
  loaded->profile = filtered(loaded->profile, filter);
  if (loaded->before) loaded->before = filtered(*loaded->before, filter);
  if (const auto read = read_renamed_sources(filter, loaded->profile); !read) return read.error();
  if (loaded->profile.entries().empty() && !filter.focus.empty()) {
    print_advice({"no stack has a frame that matches --focus",
                  "`hotline report --sort total` lists the frames."});
  }
  if (loaded->profile.whole().weight == 0 && (!filter.drop.empty() || !filter.without.empty())) {
    return failure("--drop and --without leave no samples")
        .with_fix("`hotline report --by activity` and `--sort total` show what the profile has.");
  }
  if (filter.mine && std::ranges::none_of(loaded->profile.frames(), &Frame::mine)) {
    print_advice({"no frame that is left is known to be yours",
                  "Name your folder, package or namespace with --my-code."});
  }
  return loaded;
}

Result<void> ProfileInput::load_parts(const std::function<std::string(const Labels&)>& part_of,
                                      const PartShelf::Visit& visit) const {
  if (operands.empty()) return no_profile_given();
  // A part may lack the value. Only if all do is that an error.
  std::optional<Result<void>> outcome;
  const auto advice =
      load_profile_parts(operands, options, part_of, [&](const std::string& name, Profile part) {
        const Result<void> chosen = choose_value(part);
        if (chosen || !outcome) outcome = chosen;
        if (!chosen) return;
        if (auto rest = without_idle_threads(part, filter.owners)) part = std::move(*rest);
        visit(name, filter.changes_nothing() ? std::move(part) : filtered(part, filter));
      });
  if (!advice) return advice.error();
  std::ranges::for_each(*advice, print_advice);
  return outcome.value_or(Result<void>());
}

}  // namespace hotline
