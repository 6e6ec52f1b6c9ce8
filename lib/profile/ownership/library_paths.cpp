#include "profile/ownership/library_paths.h"

#include <re2/re2.h>

#include "base/text.h"

namespace hotline {
namespace {

// A depot's other folders, dev/ above all, hold what the user works on.
constexpr std::string_view julia_folders =
    "(?:base|stdlib|Compiler|packages|artifacts|compiled|juliaup)";
// The folders that `make install` and package managers fill.
constexpr std::string_view prefix_folders =
    "(?:s?bin|lib(?:32|64|exec)?|include|share|targets|[^/]+-linux-gnu)";

// Paths are bytes. In `pattern`, <julia> and <prefix> stand for the lists above.
RE2 path_regex(std::string pattern) {
  RE2::GlobalReplace(&pattern, "<julia>", julia_folders);
  RE2::GlobalReplace(&pattern, "<prefix>", prefix_folders);
  return {pattern, RE2::Latin1};
}

// Code that has no file, other than what the user typed in.
bool is_pseudo_file(std::string_view file) {
  const bool typed_in =
      file == "<stdin>" || file.starts_with("<ipython-input") || file.starts_with("<python-input");
  return (file.starts_with('<') && !typed_in) || file.starts_with("View.MemoryView") ||
         file == "stringsource" || file.starts_with("node:");
}

}  // namespace

std::optional<std::string> library_name_of(std::string_view path,
                                           std::span<const std::string> julia_depots) {
  // The last is our own Python package, which Numba's compiler calls.
  static const RE2 packages =
      path_regex(".*/(?:site-packages|dist-packages|share/hotline/python)/(.*)");
  static const RE2 standard_library = path_regex(R"(.*/lib(?:64)?/python3\.\d+t?/(.*))");
  static const RE2 julia = path_regex(R"(.*/(?:share/|\.)julia/(<julia>/.*))");
  static const RE2 below_depot = path_regex("/*(<julia>/.*)");

  std::string rest;
  if (RE2::FullMatch(path, packages, &rest)) return "site-packages/" + rest;
  if (RE2::FullMatch(path, standard_library, &rest)) return "stdlib/" + rest;
  if (RE2::FullMatch(path, julia, &rest)) return "julia/" + rest;
  for (const std::string& depot : julia_depots) {
    std::string_view below = path;
    if (consume_prefix(below, depot) && RE2::FullMatch(below, below_depot, &rest)) {
      return "julia/" + rest;
    }
  }
  return std::nullopt;
}

bool is_library_name(std::string_view shown_file) {
  static const RE2 name = path_regex(R"((site-packages|stdlib|julia/<julia>)/.*|julia/.*\.jl)");
  return RE2::FullMatch(shown_file, name);
}

bool is_package_path(std::string_view path) {
  static const RE2 installed = path_regex(
      // The system, and vendors.
      R"(^/(s?bin|lib|lib64|usr(/local)?/<prefix>|nix/store|gnu/store|rustc)/)"
      R"(|^/usr/(src/debug|local/(src/conda|cuda[-\d.]*|go))/)"
      R"(|^/opt/(intel|cray|nvidia|amd|AMD|rocm[-\d.]*|arm|ibm|rh|ohpc|conda)/)"
      // The packages of languages.
      R"(|(^|/)(site-packages|dist-packages|node_modules|lib(64)?/python\d[\d.]*t?)/)"
      R"(|(^|/)(share/hotline/python|(share/|\.)julia/<julia>)/)"
      R"(|(^|/)(\.cargo/registry|\.rustup|library/(core|alloc|std)/src|go/pkg/mod)/)"
      // Conda and its kin; Spack, which ends each prefix with a hash; EasyBuild.
      R"(|/(\.conda|(ana|mini)conda\d?|miniforge\d?|mambaforge|micromamba|\.pixi/envs|\.pyenv)/)"
      R"(|/opt/spack/|-[a-z2-7]{32}/<prefix>/|/easybuild/software/)");
  return path == "[vdso]" || is_pseudo_file(path) || RE2::PartialMatch(path, installed);
}

bool is_site_path(std::string_view path) {
  static const RE2 site = path_regex(
      "^(/(cluster|cm/shared|global|gpfs|nfs|opt|share|shared|usr))?/(appl|apps|software|sw|cvmfs)/"
      "|^/(opt|usr/local|usr/tce)/(.*/)?<prefix>/");
  return RE2::PartialMatch(path, site);
}

bool is_in_prefix_folder(std::string_view path_below_prefix) {
  static const RE2 folder = path_regex("^/<prefix>/");
  return RE2::PartialMatch(path_below_prefix, folder);
}

bool is_interpreter(std::string_view file_name) {
  static const RE2 interpreter(R"((python|pypy)[\d.]*t?|julia|node|java|sys\.so)"
                               R"(|lib(python[\d.]*t?|julia(-\w+)?|jvm)\.so[\d.]*)");
  return RE2::FullMatch(file_name, interpreter);
}

bool is_library_module(std::string_view module) {
  static const RE2 library(
      // Installed libraries carry a version; compiled helpers of packages are private by name.
      R"(.*\.so(\.\d+)+|lib.*-[0-9a-f]{8}.*\.so|_[a-z].*|\[.*\]|ld-.*|(linux-)?vdso.*|anonymous)"
      R"(|lib(c|m|LLVM|llvmlite|(scipy_)?openblas|mkl|blis|(g|i|nv|fj)?omp|craymp|tbb|torch))"
      R"(([-_\d.p].*)?\.so)"
      R"(|(c?math|array|select|zlib|omppool|tbbpool|workqueue)\..*so)"
      R"(|(mtrand|bit_generator|cython_blas|cython_lapack)(\..*so)?)"
      R"(|(numba|llvmlite|numpy|scipy|pandas|sklearn|importlib)(\..*)?)");
  return is_interpreter(module) || RE2::FullMatch(module, library);
}

}  // namespace hotline
