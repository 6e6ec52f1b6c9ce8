#include "profile/ownership/owner_overrides.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "profile/ownership/library_paths.h"
#include "profile/ownership/ownership.h"

namespace hotline {
namespace {

constexpr size_t nowhere = std::string_view::npos;

bool is_path(std::string_view place) {
  const std::string_view first = take_until(place, '/');
  return first.empty() || first == "." || first == "..";
}

std::string resolved(const std::filesystem::path& folder, std::string_view path) {
  return (folder / path).lexically_normal();
}

std::string without_closing_slash(std::string text) {
  while (text.ends_with('/')) text.pop_back();
  return text;
}

// Where `place` ends, at its last whole occurrence in `path`. A name may leave out the extensions
// of a file.
size_t end_in_path(std::string_view place, std::string_view path) {
  const bool is_absolute = is_path(place);
  for (size_t start = path.rfind(place, is_absolute ? 0 : nowhere); start != nowhere;
       start = start == 0 ? nowhere : path.rfind(place, start - 1)) {
    const std::string_view rest = path.substr(start + place.size());
    const bool is_extension = !is_absolute && rest.starts_with('.') && !contains(rest, "/");
    const bool ends_whole = rest.empty() || rest.starts_with('/') || is_extension;
    if (ends_whole && (start == 0 || path[start - 1] == '/')) return start + place.size();
  }
  return nowhere;
}

// The same for "scipy.sparse" in "scipy.sparse.linalg", and "solver" in "<solver::Grid as Add>".
size_t end_in_qualified_name(std::string_view place, std::string_view name) {
  consume_prefix(name, "<");
  if (is_path(place) || !consume_prefix(name, place)) return nowhere;
  return name.empty() || contains(".:/$(<", name.substr(0, 1)) ? place.size() : nowhere;
}

}  // namespace

void OwnerOverrides::add(std::string_view place, bool mine) {
  const auto add_as = [&](std::string spelling) {
    rules_.push_back({std::string(place), without_closing_slash(std::move(spelling)), mine});
  };
  if (!is_path(place)) return add_as(std::string(place));
  // A program may know the folder by either name, where one is a link.
  const std::string path = resolved(folder_, place);
  add_as(path);
  std::error_code error;
  if (const auto real = std::filesystem::canonical(path, error); !error) add_as(real);
}

// Folded text and older recordings have only the name that is shown.
std::string OwnerOverrides::source_path_of(const Frame& frame) const {
  if (!frame.path.empty() || frame.file.empty()) return frame.path;
  if (is_library_name(frame.file) || is_package_path(frame.file)) return frame.file;
  return resolved(folder_, frame.file);
}

std::optional<OwnerOverrides::Depth> OwnerOverrides::find(const Rule& rule, const Frame& frame,
                                                          std::string_view source) {
  // To claim a project is not to claim the packages installed in it, nor the system's headers that
  // are compiled into its binary.
  const auto claims_package = [&](std::string_view rest) {
    return rule.mine && !rest.empty() && is_package_path("." + std::string(rest));
  };
  if (const size_t end = end_in_path(rule.place, source); end != nowhere && !source.empty()) {
    if (claims_package(source.substr(end))) return std::nullopt;
    return Depth{2, end};
  }
  const bool has_path = !source.empty() || !frame.binary.empty();
  const std::string_view binary = has_path ? frame.binary : frame.module;
  if (const size_t end = end_in_path(rule.place, binary); end != nowhere && !binary.empty()) {
    const bool is_installed_source = rule.mine && is_package_path(source);
    if (is_installed_source || claims_package(binary.substr(end))) return std::nullopt;
    return Depth{1, end};
  }
  size_t end = end_in_qualified_name(rule.place, frame.module);
  if (end == nowhere && source.empty()) end = end_in_qualified_name(rule.place, frame.name);
  if (end == nowhere) return std::nullopt;
  return Depth{0, end};
}

void OwnerOverrides::apply_to(Frame& frame) const {
  if (rules_.empty() || !can_be_mine(frame)) return;
  const std::string source = source_path_of(frame);
  std::optional<Depth> innermost;
  for (const Rule& rule : rules_) {
    const std::optional<Depth> depth = find(rule, frame, source);
    if (!depth || depth < innermost) continue;
    innermost = depth;
    frame.mine = rule.mine;
  }
  if (innermost && frame.mine) frame.hides_line = false;
}

bool OwnerOverrides::is_used(std::string_view place, std::span<const Frame> frames) const {
  return std::ranges::any_of(frames, [&](const Frame& frame) {
    const std::string source = source_path_of(frame);
    return can_be_mine(frame) && std::ranges::any_of(rules_, [&](const Rule& rule) {
             return rule.as_given == place && find(rule, frame, source);
           });
  });
}

}  // namespace hotline
