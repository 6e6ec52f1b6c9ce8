#include "profile/ownership.h"

#include <re2/re2.h>

namespace hotline {
namespace {

bool is_pseudo_file(std::string_view file) {
  const bool typed_in =
      file == "<stdin>" || file.starts_with("<ipython-input") || file.starts_with("<python-input");
  return (file.starts_with('<') && !typed_in) || file.starts_with("View.MemoryView") ||
         file == "stringsource" || file.starts_with("node:");
}

// A binary's file name or a Python module comes without its path, so only convention tells.
bool is_library_module(std::string_view module) {
  static const RE2 library(
      // Installed libraries carry a version; compiled helpers of packages are private by name.
      R"(.*\.so(\.\d+)+|lib.*-[0-9a-f]{8}.*\.so|_[a-z].*|\[.*\]|ld-.*|(linux-)?vdso.*)"
      R"(|(python|pypy)[\d.]*t?|julia|node|java|sys\.so)"
      R"(|lib(c|m|python|julia|jvm|LLVM|llvmlite|(scipy_)?openblas|mkl|blis|[gi]?omp|tbb|torch))"
      R"(([-_\d.p].*)?\.so)"
      R"(|(c?math|array|select|zlib|omppool|tbbpool|workqueue)\..*so)"
      R"(|(mtrand|bit_generator|cython_blas|cython_lapack)(\..*so)?)"
      R"(|(numba|llvmlite|numpy|scipy|pandas|sklearn|importlib)(\..*)?)");
  return RE2::FullMatch(module, library) || is_library_path(module);
}

}  // namespace

bool is_library_path(std::string_view shown_file) {
  static const RE2 installed(
      R"(^(stdlib|julia|/usr|/lib|/lib64|/bin|/sbin|/rustc|/opt/conda|/nix/store)/)"
      R"(|(^|/)(site-packages|dist-packages|node_modules|lib(64)?/python\d[\d.]*t?)/)"
      R"(|(^|/)share/(julia|hotline/python)/)"
      R"(|(^|/)(\.julia/(packages|artifacts|compiled|juliaup)|\.cargo/registry|go/pkg/mod)/)"
      R"(|/(\.conda|(ana|mini)conda\d?|miniforge\d?|mambaforge|micromamba|\.pixi/envs|\.pyenv)/)",
      RE2::Latin1);
  return is_pseudo_file(shown_file) || RE2::PartialMatch(shown_file, installed);
}

bool looks_mine(const Frame& frame) {
  if (frame.kind == FrameKind::Kernel || frame.kind == FrameKind::Marker ||
      frame.kind == FrameKind::Root) {
    return false;
  }
  if (!frame.file.empty()) return !is_library_path(frame.file);
  return frame.module.empty() || !is_library_module(frame.module);
}

}  // namespace hotline
