#include "daemon/storage/names.h"

#include <algorithm>
#include <functional>

#include <absl/strings/ascii.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include "base/text.h"
#include "profile/loading/window_file.h"

namespace hotline {
namespace {

constexpr size_t longest_folder_name = 80;

bool is_plain_character(char c) {
  return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
}

// A shell would hide such a name, or take it for an option.
bool starts_badly(std::string_view name) { return name.starts_with('.') || name.starts_with('-'); }

bool is_number(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

}  // namespace

std::string job_folder(std::string_view job) { return fmt::format("job-{}", job); }

std::string process_folder(std::string_view name, pid_t pid) {
  std::string plain(name.substr(0, longest_folder_name / 2));
  std::ranges::replace_if(plain, std::not_fn(is_plain_character), '_');
  // A process called "job" must not land in the folder of the job with its number.
  const bool needs_prefix = plain.empty() || plain == "job" || starts_badly(plain);
  return fmt::format("{}{}-{}", needs_prefix ? "_" : "", plain, pid);
}

bool is_profile_folder(std::string_view name) {
  const size_t dash = name.rfind('-');
  return name.size() <= longest_folder_name && !starts_badly(name) &&
         std::ranges::all_of(name, is_plain_character) && dash != std::string_view::npos &&
         (name.starts_with("job-") || is_number(name.substr(dash + 1)));
}

std::string window_stem(std::chrono::system_clock::time_point start, int number) {
  const std::string time =
      absl::FormatTime("%Y%m%dT%H%M%SZ", absl::FromChrono(start), absl::UTCTimeZone());
  return number == 1 ? time : fmt::format("{}_{}", time, number);
}

std::optional<std::string_view> stem_of_window_file(std::string_view name) {
  if (!consume_suffix(name, pprof_extension) && !consume_suffix(name, folded_extension)) return {};
  constexpr std::string_view form = "00000000T000000Z";
  const auto fits = [](char c, char wanted) { return wanted == '0' ? is_digit(c) : c == wanted; };
  if (!std::ranges::equal(name.substr(0, form.size()), form, fits)) return {};
  std::string_view rest = name.substr(form.size());
  if (rest == merged_hour.suffix || rest == merged_day.suffix) return name;
  if (!rest.empty() && !(consume_prefix(rest, "_") && is_number(rest))) return {};
  return name;
}

bool is_unfinished_window_file(std::string_view name) {
  return consume_prefix(name, ".") && consume_suffix(name, ".tmp") &&
         stem_of_window_file(name.substr(0, name.rfind('.')));
}

}  // namespace hotline
