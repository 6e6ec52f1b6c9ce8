#include "daemon/config/config_file.h"

#include <algorithm>
#include <cctype>

#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

constexpr size_t longest_config = size_t{1} << 20;

bool starts_comment(char c) { return c == '#' || c == ';'; }

// Text that was copied from a web page has no-break spaces.
std::string_view trim_blanks(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00A0";
  do {
    text = trim(text);
  } while (consume_prefix(text, no_break_space) || consume_suffix(text, no_break_space));
  return text;
}

// Without its quotes, and without a comment after it.
Result<std::string> value_in(std::string_view text) {
  text = trim_blanks(text);
  if (text.starts_with('"') || text.starts_with('\'')) {
    const size_t end = text.find(text.front(), 1);
    if (end == std::string_view::npos) return failure("a quote is not closed");
    const std::string_view rest = trim_blanks(text.substr(end + 1));
    if (!rest.empty() && !starts_comment(rest.front())) return failure("text follows the quotes");
    return std::string(text.substr(1, end - 1));
  }
  for (size_t i = 0; i < text.size(); ++i) {
    const bool starts_word = i == 0 || text[i - 1] == ' ' || text[i - 1] == '\t';
    if (starts_word && starts_comment(text[i])) return std::string(trim_blanks(text.substr(0, i)));
  }
  return std::string(text);
}

Result<const ConfigKey*> key_called(std::string_view written) {
  std::string name(written);
  std::ranges::transform(name, name.begin(),
                         [](unsigned char c) { return c == '_' ? '-' : std::tolower(c); });
  const auto key = std::ranges::find(config_keys(), name, &ConfigKey::name);
  if (key != config_keys().end()) return &*key;
  return failure("unknown key '{}'", written).with_fix("`hotlined --help` lists the keys.");
}

Result<void> apply_line(Config& config, std::string_view line) {
  // All keys are in one section, so its heading may be anything or missing.
  if (line.empty() || starts_comment(line.front())) return {};
  if (line.starts_with('[') && contains(line, "]") && !contains(line, "=")) return {};
  if (contains(line, {"\0", 1})) return failure("this is not text").with_fix("Save it as UTF-8.");
  if (!contains(line, "=")) return failure("'{}' is not of the form KEY = VALUE", line);

  const auto key = key_called(trim_blanks(take_until(line, '=')));
  if (!key) return key.error();
  const auto value = value_in(line);
  const auto applied = value ? (*key)->set(config, *value) : Result<void>(value.error());
  if (!applied) return applied.error().within((*key)->name);
  return {};
}

}  // namespace

Result<Config> parse_config(std::string_view text, std::string_view name) {
  consume_prefix(text, "\xEF\xBB\xBF");
  const char line_end = contains(text, "\n") ? '\n' : '\r';
  Config config;
  for (size_t number = 1; !text.empty(); ++number) {
    if (const auto applied = apply_line(config, trim_blanks(take_until(text, line_end)));
        !applied) {
      return applied.error().within(fmt::format("{}:{}", name, number));
    }
  }
  return config;
}

Result<Config> ConfigSource::load() const {
  const auto text = file.empty() ? Result<std::string>() : read_file(file, longest_config);
  if (!text) return text.error();
  auto config = parse_config(*text, file);
  if (!config) return config;
  for (const auto& [key, value] : flags) {
    if (const auto applied = key->set(*config, value); !applied) {
      return usage_failure("--{}: {}", key->name, applied.error().cause)
          .with_fix(applied.error().fix);
    }
  }
  return config;
}

}  // namespace hotline
