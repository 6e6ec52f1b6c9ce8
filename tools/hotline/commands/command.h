#pragma once

#include <memory>
#include <string_view>

#include "base/result.h"
#include "cli/command_line.h"

namespace hotline {

// One subcommand of `hotline`. Each has a file of its own, and a row in main.cpp.
class Command {
 public:
  virtual ~Command() = default;

  // The words after "hotline NAME" in its help; one line for each form.
  virtual std::string_view usage() const = 0;
  virtual void declare(CommandLine& line) = 0;
  // The exit status. An error is printed and gives 1, or 2 if it is one of usage.
  virtual Result<int> run() = 0;
};

std::unique_ptr<Command> make_doctor_command();
std::unique_ptr<Command> make_ctl_command();
std::unique_ptr<Command> make_env_command();
std::unique_ptr<Command> make_record_command();
std::unique_ptr<Command> make_explain_command();
std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_callers_command();
std::unique_ptr<Command> make_annotate_command();
std::unique_ptr<Command> make_tree_command();
std::unique_ptr<Command> make_flamegraph_command();
std::unique_ptr<Command> make_diff_command();
std::unique_ptr<Command> make_timeline_command();
std::unique_ptr<Command> make_dump_command();
std::unique_ptr<Command> make_convert_command();
std::unique_ptr<Command> make_top_command();

}  // namespace hotline
