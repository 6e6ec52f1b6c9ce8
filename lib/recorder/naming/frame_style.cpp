#include "recorder/naming/frame_style.h"

#include <filesystem>
#include <vector>

#include "base/text.h"
#include "profile/ownership/library_paths.h"

namespace hotline {
namespace {

std::vector<std::string> julia_depots_of(const Process& process) {
  std::vector<std::string> depots;
  for (const std::string_view depot :
       split(process.variable("JULIA_DEPOT_PATH").value_or(""), ':')) {
    if (depot.starts_with('/')) depots.emplace_back(depot);
  }
  return depots;
}

Launch launch_of(const Process& process) {
  Launch launch{.executable = process.executable,
                .arguments = process.arguments,
                .folders = {process.working_directory},
                .julia_depots = julia_depots_of(process),
                .exists = std::bind_front(&TargetFiles::exists, process.files)};
  // A script can change folder before we look, but the shell's note of where it started stays.
  if (const auto folder = process.variable("PWD")) launch.folders.emplace_back(*folder);
  return launch;
}

std::string normalised(const std::string& path) {
  const bool is_plain = !contains(path, "/.") && !contains(path, "//");
  return is_plain ? path : std::filesystem::path(path).lexically_normal().string();
}

FrameKind kind_of(const Call& call) {
  if (call.language == Language::Kernel) return FrameKind::Kernel;
  if (call.language == Language::Marker) return FrameKind::Marker;
  if (call.jit) return FrameKind::Jit;
  return call.language == Language::Python ? FrameKind::Interpreted : FrameKind::Native;
}

}  // namespace

FrameStyle::FrameStyle(const Process& process, SharedStyle& shared)
    : process_(process), shared_(shared), ownership_(launch_of(process), shared.project) {
  if (shared.target == 0) shared.target = process.pid;
  shared.project.learn_from(ownership_.launch(), process.pid == shared.target);
}

std::string FrameStyle::short_name_of(const std::string& path) {
  if (auto name = library_name_of(path, ownership_.launch().julia_depots)) return std::move(*name);
  // Services run in the root folder, and there every path stays whole.
  std::string_view relative = path;
  if (process_.working_directory.size() <= 1 ||
      !consume_prefix(relative, process_.working_directory + '/')) {
    return path;
  }
  // The user's own stdlib/model.py must not pass for Python's.
  return (is_library_name(relative) ? "./" : "") + std::string(relative);
}

Frame FrameStyle::frame_for(const Call& call) {
  const std::string path = normalised(call.file);
  Frame frame{
      .name = call.name,
      .file = shared_.file_names.get(path, [&] { return short_name_of(path); }),
      .module = call.module,
      .line = call.line,
      .function_line = call.function_line,
      .kind = kind_of(call),
      .hides_line = call.language == Language::Native && call.line != 0 &&
                    ownership_.is_installed(call.binary),
      .inlined = call.inlined,
      .path = path.empty() ? call.package : path,
      .binary = call.binary,
  };
  frame.mine = ownership_.is_mine(frame, call.runtime_support);
  shared_.overrides.apply_to(frame);
  return frame;
}

}  // namespace hotline
