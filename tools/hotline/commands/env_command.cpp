#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "tools/hotline/commands/command.h"
#include "tools/hotline/common/console.h"
#include "tools/hotline/launch/runtime_hooks.h"

namespace hotline {
namespace {

// Quoted only where a shell needs it: Slurm reads a task prolog's exports, and keeps any quotes.
std::string as_shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/:._-+,@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word;
  for (const std::string_view piece : split(text, '\'')) {
    word += fmt::format("{}'{}'", word.empty() ? "" : "\\'", piece);
  }
  return word;
}

class EnvCommand final : public Command {
 public:
  std::string_view usage() const override { return ""; }
  void declare(CommandLine& /*line*/) override {}

  Result<int> run() override {
    std::string exports;
    for (const HookVariable& hook : runtime_hooks()) {
      exports += fmt::format("export {}={}\n", hook.name, as_shell_word(hooked_value(hook)));
    }
    return print_result(exports);
  }
};

}  // namespace

std::unique_ptr<Command> make_env_command() { return std::make_unique<EnvCommand>(); }

}  // namespace hotline
