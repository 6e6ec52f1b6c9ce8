#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace hotline {

// The options of one command, bound to its variables. It keeps Boost.Program_options, with its
// exceptions and its compile time, in one file.
//
// `names` is "output,o" or "wall"; `placeholder` is the FILE of "--output FILE".
class CommandLine {
 public:
  // Takes one value of an option. Its error completes "--name: ".
  using Parser = std::function<Result<void>(const std::string& value)>;

  void flag(std::string names, bool& target, std::string help);
  // A flag such as --no-source, which turns `target` off.
  void flag_against(std::string names, bool& target, std::string help);
  // `parser` runs for each occurrence, in order.
  void option(std::string names, std::string placeholder, Parser parser, std::string help);
  void option(std::string names, std::string placeholder, std::string& target, std::string help);
  void option(std::string names, std::string placeholder, std::vector<std::string>& target,
              std::string help);
  void option(std::string names, std::string placeholder, uint32_t& target, std::string help);
  // A number that is not negative.
  void option(std::string names, std::string placeholder, double& target, std::string help);

  // The words that are no options. Without this call there may be none.
  void operands(std::vector<std::string>& target);
  // The same, where the first such word ends the options: the rest is a command to run.
  void command(std::vector<std::string>& target);

  Result<void> parse(std::span<const std::string> words) const;
  // The table of options, for --help.
  std::string help() const;

  struct Option {
    std::string names;
    std::string placeholder;  // Empty for a flag.
    Parser parser;
    std::string help;
  };

 private:
  std::vector<Option> options_;
  std::vector<std::string>* operands_ = nullptr;
  bool operands_end_options_ = false;
};

// Assigns the Result that `parse` makes of an option's value.
template <class Target, class Parse>
CommandLine::Parser parsed_into(Target& target, Parse parse) {
  return [&target, parse](const std::string& value) -> Result<void> {
    const auto parsed = parse(value);
    if (!parsed) return parsed.error();
    target = *parsed;
    return {};
  };
}

Result<pid_t> parse_pid(std::string_view text);

}  // namespace hotline
