#include "runtimes/numba/packages.h"

#include <set>
#include <string>

#include <fmt/core.h>

#include "base/text.h"

namespace hotline {
namespace {

// Where the process has loaded extension modules from, and where else pip installs for the same
// version of Python.
std::set<std::string> package_folders(const Process& process) {
  std::set<std::string> folders;
  std::set<std::string> versions;
  for (const auto& [start, region] : process.code.mappings()) {
    for (const std::string_view name : {"/site-packages/", "/dist-packages/"}) {
      const size_t at = region.path.find(name);
      if (at != std::string::npos) folders.insert(region.path.substr(0, at + name.size()));
    }
    constexpr std::string_view tag = ".cpython-3";  // As in "_dispatcher.cpython-311-x86_64...".
    if (const size_t at = region.path.rfind(tag); at != std::string::npos) {
      std::string_view rest = std::string_view(region.path).substr(at + tag.size());
      versions.insert(fmt::format("python3.{}", take_until(rest, '-')));
    }
  }
  for (const std::string& python : versions) {
    folders.insert(fmt::format("/usr/local/lib/{}/dist-packages/", python));
    if (const auto home = process.variable("HOME")) {
      folders.insert(fmt::format("{}/.local/lib/{}/site-packages/", *home, python));
    }
    if (const auto environment = process.variable("VIRTUAL_ENV")) {
      folders.insert(fmt::format("{}/lib/{}/site-packages/", *environment, python));
    }
  }
  return folders;
}

}  // namespace

std::string installed_package(const Process& process, std::string_view module) {
  const std::string package(take_until(module, '.'));
  if (package.empty() || package == "__main__") return {};

  const TargetFiles& files = *process.files;
  const std::string local = process.working_directory + '/' + package;
  if (files.exists(local + ".py") || files.exists(local + "/__init__.py")) return {};
  for (const std::string& folder : package_folders(process)) {
    std::string path = folder + package;
    if (files.exists(path) || files.exists(path + ".py")) return path;
  }
  return {};
}

}  // namespace hotline
