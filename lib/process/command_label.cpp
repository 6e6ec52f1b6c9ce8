#include "process/command_label.h"

#include <algorithm>
#include <string_view>

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace hotline {
namespace {

constexpr size_t longest_word = 100;

// It has an extension, and none of the punctuation of an option, an address or an expression.
bool looks_like_file(std::string_view argument) {
  constexpr size_t longest_extension = 5;
  if (argument.starts_with('-') || argument.find_first_of("=:@()") != std::string_view::npos) {
    return false;
  }
  const std::string_view name = file_name_of(argument);
  const size_t dot = name.rfind('.');
  const std::string_view extension = dot == std::string_view::npos ? "" : name.substr(dot + 1);
  return !extension.empty() && extension.size() <= longest_extension &&
         std::ranges::all_of(extension, absl::ascii_isalpha);
}

std::string shown_word(std::string_view word) {
  return printable(file_name_of(word).substr(0, longest_word));
}

}  // namespace

std::string command_label_of(std::span<const std::string> arguments) {
  if (arguments.empty()) return {};
  // A program that sets its own title may put all its arguments into the first.
  std::string_view title = arguments.front();
  std::string program = shown_word(take_until(title, ' '));
  for (size_t index = 1; index < arguments.size(); ++index) {
    const std::string& argument = arguments[index];
    const bool code_follows = argument == "-c" || argument == "-e";
    if (argument == "-m" && program.starts_with("python") && index + 1 < arguments.size()) {
      return program + " -m " + shown_word(arguments[index + 1]);
    }
    if (code_follows || looks_like_file(argument)) return program + ' ' + shown_word(argument);
  }
  return program;
}

}  // namespace hotline
