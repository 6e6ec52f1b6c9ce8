#include "recorder/frame_style.h"

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <optional>

#include "base/text.h"
#include "profile/ownership.h"

namespace hotline {
namespace {

// A folder that has one of these is the prefix of an installation. A home can have a plain
// .spack or easybuild too.
constexpr auto environment_marks = std::to_array<std::string_view>(
    {"conda-meta", "pyvenv.cfg", "lib/pkgconfig/python3.pc", "share/julia/base", ".spack/spec.json",
     ".spack/spec.yaml", "easybuild/reprod"});

std::string with_closing_slash(std::string_view folder) {
  return std::string(folder) + (folder.ends_with('/') ? "" : "/");
}

std::string_view folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, slash);
}

std::optional<std::string_view> after_last(std::string_view path, std::string_view mark) {
  const size_t found = path.rfind(mark);
  if (found == std::string_view::npos) return std::nullopt;
  return path.substr(found + mark.size());
}

// "/opt/env/lib/python3.13t/json/decoder.py" gives "json/decoder.py".
std::optional<std::string_view> within_standard_library(std::string_view path) {
  for (const std::string_view mark : {"/lib/python3.", "/lib64/python3."}) {
    auto rest = after_last(path, mark);
    if (!rest) continue;
    std::string_view minor = take_until(*rest, '/');
    consume_suffix(minor, "t");
    if (parse_integer<unsigned>(minor)) return rest;
  }
  return std::nullopt;
}

FrameKind kind_of(const Call& call) {
  if (call.language == Language::Kernel) return FrameKind::Kernel;
  if (call.language == Language::Marker) return FrameKind::Marker;
  if (call.jit) return FrameKind::Jit;
  return call.language == Language::Python ? FrameKind::Interpreted : FrameKind::Native;
}

}  // namespace

FrameStyle::FrameStyle(const Process& process)
    : files_(process.files), working_directory_(with_closing_slash(process.working_directory)) {
  for (const std::string_view depot :
       split(process.variable("JULIA_DEPOT_PATH").value_or(""), ':')) {
    if (depot.starts_with('/')) julia_depots_.push_back(with_closing_slash(depot));
  }
}

std::string FrameStyle::shown_path(std::string_view path) const {
  const auto join = [](std::string_view prefix, std::string_view rest) {
    return std::string(prefix).append(rest);
  };
  // The last is our own Python package, which Numba's compiler calls.
  for (const std::string_view mark :
       {"/site-packages/", "/dist-packages/", "/share/hotline/python/"}) {
    if (const auto rest = after_last(path, mark)) return join("site-packages/", *rest);
  }
  if (const auto rest = within_standard_library(path)) return join("stdlib/", *rest);

  // A depot's dev/ folder holds the packages that the user works on.
  const auto is_depot_content = [](std::string_view rest) { return !rest.starts_with("dev/"); };
  for (const std::string_view mark : {"/share/julia/", "/.julia/"}) {
    const auto rest = after_last(path, mark);
    if (rest && is_depot_content(*rest)) return join("julia/", *rest);
  }
  for (const std::string& depot : julia_depots_) {
    std::string_view rest = path;
    if (consume_prefix(rest, depot) && is_depot_content(rest)) return join("julia/", rest);
  }

  // Every path is under the root, where services run: there it stays whole.
  if (working_directory_ != "/") consume_prefix(path, working_directory_);
  return std::string(path);
}

bool FrameStyle::is_in_environment(std::string_view folder) {
  if (!folder.starts_with('/')) return false;
  if (const auto known = environment_folders_.find(folder); known != environment_folders_.end()) {
    return known->second;
  }
  const bool verdict = is_in_environment(folder_of(folder)) ||
                       std::ranges::any_of(environment_marks, [&](std::string_view mark) {
                         return files_->exists(fmt::format("{}/{}", folder, mark));
                       });
  environment_folders_.emplace(folder, verdict);
  return verdict;
}

bool FrameStyle::is_installed(std::string_view path) {
  if (path.empty()) return false;
  if (path == "[vdso]" || is_library_path(path) || is_library_path(shown_path(path))) return true;
  return path.size() <= PATH_MAX && is_in_environment(folder_of(path));
}

bool FrameStyle::is_mine(const Call& call) {
  if (call.language == Language::Kernel || call.language == Language::Marker) return false;
  if (call.owner != Owner::ByPath) return call.owner == Owner::User;
  // Julia compiles the user's packages into images in its depot, so there only the source tells.
  const bool source_decides = call.language == Language::Julia && !call.file.empty();
  return !is_installed(call.file) && (source_decides || !is_installed(call.binary));
}

Frame FrameStyle::frame_for(Call call) {
  if (contains(call.file, "/.")) call.file = std::filesystem::path(call.file).lexically_normal();
  return {
      .name = call.name,
      .file = shown_path(call.file),
      .module = call.module,
      .line = call.line,
      .function_line = call.function_line,
      .kind = kind_of(call),
      .mine = is_mine(call),
      .hides_line =
          call.language == Language::Native && call.line != 0 && is_installed(call.binary),
      .inlined = call.inlined,
  };
}

}  // namespace hotline
