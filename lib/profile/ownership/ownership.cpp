#include "profile/ownership/ownership.h"

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <optional>

#include <fmt/core.h>

#include "base/text.h"
#include "profile/ownership/library_paths.h"

namespace hotline {
namespace {

// Far more than a person has. The daemon can see new ones without end.
constexpr size_t most_project_paths = 4096;

std::string_view folder_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? "" : path.substr(0, slash);
}

// The first of an interpreter's arguments that names a file. Going by the disk spares us the
// options of each interpreter, and finds the script of `python -m cProfile fit.py` too.
std::optional<std::string> script_of(const Launch& launch) {
  constexpr size_t most_arguments = 32;
  if (!is_interpreter(file_name_of(launch.executable))) return std::nullopt;
  for (size_t index = 1; index < std::min(launch.arguments.size(), most_arguments); ++index) {
    const std::string& argument = launch.arguments[index];
    if (argument.empty() || argument.starts_with('-') || argument.size() > PATH_MAX) continue;
    for (const std::string& folder : launch.folders) {
      std::string path = (std::filesystem::path(folder) / argument).lexically_normal();
      const bool is_file = launch.exists(path) && !launch.exists(path + "/.");
      if (is_file) return path;
    }
  }
  return std::nullopt;
}

bool path_looks_installed(std::string_view path) {
  return is_package_path(path) || is_site_path(path);
}

bool text_looks_installed(std::string_view shown) {
  return is_library_name(shown) || path_looks_installed(shown);
}

}  // namespace

void UserProject::learn_from(const Launch& launch, bool is_target) {
  const auto remember = [](Paths& paths, std::string_view path) {
    if (paths.size() < most_project_paths) paths.emplace(path);
  };
  // Who works in /apps/solver has a project there; who works in /apps or /apps/gromacs/bin has not.
  const auto remember_folder = [&](std::string_view folder) {
    const bool may_hold_site_paths = is_site_path(fmt::format("{}/lib/", folder_of(folder)));
    if (may_hold_site_paths && !folder.ends_with("/bin")) remember(folders_, folder);
  };
  // Libraries start scripts of their own, as workers.
  const std::optional<std::string> script = script_of(launch);
  if (script && (is_target || !is_package_path(*script))) {
    remember(scripts_, *script);
    remember_folder(folder_of(*script));
  }
  if (!launch.folders.empty()) remember_folder(launch.folders.front());
}

bool UserProject::has_folder_above(std::string_view path) const {
  while (!path.empty() && !folders_.contains(path)) path = folder_of(path);
  return !path.empty();
}

Ownership::Prefix Ownership::prefix_at(std::string_view folder) {
  // A home can have a plain .spack or easybuild too.
  static constexpr auto marks = std::to_array<std::pair<std::string_view, Prefix>>({
      {".spack/spec.json", Prefix::OnePackage},
      {".spack/spec.yaml", Prefix::OnePackage},
      {"easybuild/reprod", Prefix::OnePackage},
      {"conda-meta", Prefix::Environment},
      {"lib/pkgconfig/python3.pc", Prefix::Environment},
      {"lib64/pkgconfig/python3.pc", Prefix::Environment},
      {"share/julia/base", Prefix::Environment},
      {"pyvenv.cfg", Prefix::VirtualEnvironment},
  });
  if (const auto known = prefixes_.find(folder); known != prefixes_.end()) return known->second;
  const auto* const mark = std::ranges::find_if(marks, [&](const auto& each) {
    return launch_.exists(fmt::format("{}/{}", folder, each.first));
  });
  return prefixes_.emplace(folder, mark == marks.end() ? Prefix::None : mark->second).first->second;
}

// An environment can share its folder with a project, as after `python -m venv .`, or with a home.
bool Ownership::is_below_prefix(std::string_view path) {
  for (auto folder = folder_of(path); !folder.empty(); folder = folder_of(folder)) {
    const Prefix prefix = prefix_at(folder);
    if (prefix == Prefix::OnePackage) return true;
    if (prefix == Prefix::None || !is_in_prefix_folder(path.substr(folder.size()))) continue;
    // Outside site-packages, pip installs little but a few shared libraries such as MKL.
    if (prefix == Prefix::Environment || contains(file_name_of(path), ".so.")) return true;
  }
  return false;
}

bool Ownership::is_installed(std::string_view path) {
  if (path.empty() || project_.has_script(path)) return false;
  if (is_package_path(path) || library_name_of(path, launch_.julia_depots)) return true;
  if (!path.starts_with('/') || path.size() > PATH_MAX) return false;
  if (is_site_path(path) && !project_.has_folder_above(path)) return true;
  return is_interpreter(file_name_of(path)) || is_below_prefix(path);
}

bool Ownership::is_mine(const Frame& frame, bool is_runtime_support) {
  if (!can_be_mine(frame) || is_runtime_support || is_installed(frame.path)) return false;
  if (frame.path.empty() && frame.binary.empty()) return frame.kind == FrameKind::Jit;
  if (!is_installed(frame.binary)) return true;
  // Julia compiles the user's packages into installed images. The other sources of an image have
  // the paths of the machine that built it.
  return frame.path.starts_with('/') && frame.path.ends_with(".jl") && launch_.exists(frame.path);
}

bool looks_mine(const Frame& frame) {
  if (!can_be_mine(frame) || has_unknown_owner(frame)) return false;
  if (!frame.file.empty()) return !text_looks_installed(frame.file);
  // Without a line, the text has a file's name in the module's place.
  return !is_library_module(frame.module) && !text_looks_installed(frame.module) &&
         !path_looks_installed(frame.binary);
}

bool can_be_mine(const Frame& frame) {
  // The linker wrote such a stub, and its time belongs to the line that calls through it.
  if (frame.name.ends_with("@plt")) return false;
  return frame.kind == FrameKind::Native || frame.kind == FrameKind::Interpreted ||
         frame.kind == FrameKind::Jit;
}

bool has_unknown_owner(const Frame& frame) {
  return can_be_mine(frame) && !frame.mine && frame.file.empty() && frame.module.empty();
}

}  // namespace hotline
