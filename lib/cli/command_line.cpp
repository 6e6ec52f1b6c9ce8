#include "cli/command_line.h"

#include <algorithm>
#include <limits>
#include <sstream>
#include <utility>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "base/text.h"

namespace hotline {
namespace {

namespace po = boost::program_options;

po::options_description describe_options(std::span<const CommandLine::Option> options) {
  constexpr unsigned help_width = 100;
  po::options_description description(help_width, help_width / 2);
  for (const auto& [names, placeholder, parser, help] : options) {
    if (placeholder.empty()) {
      description.add_options()(names.c_str(), help.c_str());
    } else {
      description.add_options()(names.c_str(), po::value<std::string>()->value_name(placeholder),
                                help.c_str());
    }
  }
  return description;
}

// Boost calls this before it parses each word. From the first operand on, all words are operands.
std::vector<po::option> take_rest_as_operands(std::vector<std::string>& words) {
  std::vector<po::option> operands;
  // Boost also calls this with an option's value alone, to ask whether that is an option itself. It
  // ignores an answer that names no option.
  if (words.front().starts_with('-')) return operands;
  for (std::string& word : std::exchange(words, {})) {
    po::option& operand = operands.emplace_back();
    operand.value = {std::move(word)};
    operand.position_key = std::numeric_limits<int>::max();
  }
  return operands;
}

CommandLine::Parser setter(bool& target, bool value) {
  return [&target, value](const std::string&) -> Result<void> {
    target = value;
    return {};
  };
}

}  // namespace

void CommandLine::flag(std::string names, bool& target, std::string help) {
  option(std::move(names), "", setter(target, true), std::move(help));
}

void CommandLine::flag_against(std::string names, bool& target, std::string help) {
  option(std::move(names), "", setter(target, false), std::move(help));
}

void CommandLine::option(std::string names, std::string placeholder, Parser parser,
                         std::string help) {
  options_.push_back(
      {std::move(names), std::move(placeholder), std::move(parser), std::move(help)});
}

void CommandLine::option(std::string names, std::string placeholder, std::string& target,
                         std::string help) {
  const auto assign = [&target](const std::string& value) -> Result<void> {
    target = value;
    return {};
  };
  option(std::move(names), std::move(placeholder), assign, std::move(help));
}

void CommandLine::option(std::string names, std::string placeholder,
                         std::vector<std::string>& target, std::string help) {
  const auto append = [&target](const std::string& value) -> Result<void> {
    target.push_back(value);
    return {};
  };
  option(std::move(names), std::move(placeholder), append, std::move(help));
}

void CommandLine::option(std::string names, std::string placeholder, uint32_t& target,
                         std::string help) {
  const auto assign = [&target](const std::string& value) -> Result<void> {
    const auto number = parse_integer<uint32_t>(value);
    if (!number) return failure("'{}' is not a whole number from 0 to {}", value, UINT32_MAX);
    target = *number;
    return {};
  };
  option(std::move(names), std::move(placeholder), assign, std::move(help));
}

void CommandLine::option(std::string names, std::string placeholder, double& target,
                         std::string help) {
  const auto assign = [&target](const std::string& value) -> Result<void> {
    const auto number = parse_decimal(value);
    if (!number || *number < 0) return failure("'{}' is not a number of 0 or more", value);
    target = *number;
    return {};
  };
  option(std::move(names), std::move(placeholder), assign, std::move(help));
}

void CommandLine::operands(std::vector<std::string>& target) { operands_ = &target; }

void CommandLine::command(std::vector<std::string>& target) {
  operands(target);
  operands_end_options_ = true;
}

Result<void> CommandLine::parse(std::span<const std::string> words) const {
  const po::options_description description = describe_options(options_);
  po::command_line_parser parser(std::vector(words.begin(), words.end()));
  // No abbreviations: a script that used one would break when a later release adds an option.
  parser.options(description)
      .style(po::command_line_style::unix_style ^ po::command_line_style::allow_guessing);
  if (operands_end_options_) parser.extra_style_parser(take_rest_as_operands);

  std::vector<po::option> found;
  try {
    found = parser.run().options;
  } catch (const po::error& error) {
    return usage_failure("{}", error.what());
  }

  for (const po::option& given : found) {
    const std::string value = given.value.empty() ? "" : given.value.front();
    if (given.string_key.empty()) {
      if (operands_ == nullptr) return usage_failure("unexpected argument '{}'", value);
      operands_->push_back(value);
      continue;
    }
    const auto known = std::ranges::find(options_, given.string_key, [](const Option& option) {
      return split(option.names, ',').front();
    });
    if (const auto taken = known->parser(value); !taken) {
      return usage_failure("--{}: {}", given.string_key, taken.error().cause)
          .with_fix(taken.error().fix);
    }
  }
  return {};
}

std::string CommandLine::help() const {
  std::ostringstream text;
  text << describe_options(options_);
  return text.str();
}

Result<pid_t> parse_pid(std::string_view text) {
  const pid_t pid = parse_integer<pid_t>(trim(text)).value_or(0);
  if (pid > 0) return pid;
  return usage_failure("'{}' is not a process id", text)
      .with_fix("`pgrep -a NAME` finds one by name.");
}

}  // namespace hotline
