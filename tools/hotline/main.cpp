#include <algorithm>
#include <new>
#include <span>
#include <string>
#include <vector>

#include "base/text.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"

namespace hotline {
namespace {

struct Subcommand {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Command> (*make)();
};

const std::vector<Subcommand> subcommands = {
    {"record", "Profile a command, or a running process", make_record_command},
    {"explain", "Say what is wasted, at which of your lines, and what to try",
     make_explain_command},
    {"report", "List own and total time by function, line, module, thread or rank",
     make_report_command},
    {"callers", "Show which of your lines lead to the frames that match", make_callers_command},
    {"annotate", "Show source code with the time of each line", make_annotate_command},
    {"tree", "Print the call tree", make_tree_command},
    {"timeline", "Show the phases of a run, and what each thread or rank did when",
     make_timeline_command},
    {"flamegraph", "Draw a flame graph as an interactive SVG", make_flamegraph_command},
    {"diff", "Compare two profiles", make_diff_command},
    {"convert", "Merge profiles and change their format", make_convert_command},
    {"doctor", "Check what works on this machine, and how to fix the rest", make_doctor_command},
    {"env", "Print exports that give later Numba and Julia jobs line numbers", make_env_command},
    {"top", "Watch a running process's hottest functions and lines", make_top_command},
    {"dump", "Print where every thread of a running job is now", make_dump_command},
    {"ctl", "Ask hotlined what it profiles, to attach or to detach, or for a profile",
     make_ctl_command},
};

std::string overview() {
  std::string text =
      "Hotline shows which of your own lines lead to hot library code.\n\n"
      "Usage: hotline COMMAND [OPTIONS]\n\n";
  for (const Subcommand& each : subcommands) {
    text += fmt::format("  {:<12}{}\n", each.name, each.summary);
  }
  return text + "\n`hotline COMMAND --help` lists a command's options.\n";
}

std::string help_for(const Subcommand& subcommand, const Command& command,
                     const CommandLine& line) {
  std::string text = fmt::format("{}.\n\n", subcommand.summary);
  std::string_view label = "Usage:";
  for (const std::string_view form : split(command.usage(), '\n')) {
    text += fmt::format("{:<6} hotline {} {}\n", std::exchange(label, ""), subcommand.name, form);
  }
  return text + '\n' + line.help();
}

Result<int> run_subcommand(const Subcommand& subcommand, std::span<const std::string> words) {
  const std::unique_ptr<Command> command = subcommand.make();
  CommandLine line;
  bool wants_help = false;
  command->declare(line);
  line.flag("help,h", wants_help, "show this help");
  if (const auto parsed = line.parse(words); !parsed) return parsed.error();
  if (wants_help) return print_result(help_for(subcommand, *command, line));
  return command->run();
}

Result<int> dispatch(std::span<const std::string> words) {
  const std::string see_overview = "`hotline --help` lists the commands.";
  if (words.empty()) return usage_failure("no command given").with_fix(see_overview);
  const std::string& name = words.front();
  if (name == "help" && words.size() == 2 && words[1] != name) {
    return dispatch(std::vector<std::string>{words[1], "-h"});
  }
  if (name == "--help" || name == "-h" || name == "help") return print_result(overview());
  if (name == "--version") return print_result("hotline " HOTLINE_VERSION "\n");

  const auto subcommand = std::ranges::find(subcommands, name, &Subcommand::name);
  if (subcommand == subcommands.end()) {
    return usage_failure("unknown command '{}'", name).with_fix(see_overview);
  }
  Result<int> status = run_subcommand(*subcommand, words.subspan(1));
  if (!status && status.error().is_usage && status.error().fix.empty()) {
    return status.error().with_fix(fmt::format("See `hotline {} --help`.", name));
  }
  return status;
}

}  // namespace
}  // namespace hotline

int main(int argc, char** argv) try {
  const hotline::Result<int> status =
      hotline::dispatch(std::vector<std::string>(argv + 1, argv + argc));
  if (status) return *status;
  hotline::print_error(status.error());
  return status.error().is_usage ? 2 : 1;
} catch (const std::bad_alloc&) {
  hotline::print_status("hotline: error: out of memory\n");
  return 1;
} catch (const std::exception& error) {
  hotline::print_error({.cause = error.what()});
  return 1;
}
