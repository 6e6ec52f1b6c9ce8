// Libraries that both the recorder and the readers of a profile must recognise.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

namespace hotline {

inline bool starts_with_any(std::string_view text, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return text.starts_with(prefix); });
}

// Whether a binary's file name is that of the C library or its dynamic linker.
inline bool is_c_library(std::string_view module) {
  constexpr auto names = std::to_array<std::string_view>(
      {"libc.so", "libc-2.", "libpthread", "ld-linux", "ld-2.", "ld-musl"});
  return starts_with_any(module, names);
}

// Whether a function is part of a thread pool of OpenMP, TBB or Numba.
inline bool is_thread_pool(std::string_view module, std::string_view symbol) {
  // By the start of the file's name: wheels add a hash to it. Most are stripped.
  constexpr auto modules = std::to_array<std::string_view>({
      "libgomp",                             // GCC's OpenMP.
      "libomp",                              // LLVM's, AMD's and Arm's.
      "libiomp5",                            // Intel's.
      "libnvomp",                            // NVIDIA's.
      "libcraymp",                           // Cray's.
      "libfjomp",                            // Fujitsu's.
      "libtbb.", "libtbb-",                  // Not libtbbmalloc, which is an allocator.
      "omppool.", "tbbpool.", "workqueue.",  // Numba's.
  });
  // By the start of the symbol, for OpenMP runtimes that are linked into the program.
  constexpr std::array<std::string_view, 3> functions = {"GOMP_", "gomp_", "__kmp"};
  return starts_with_any(module, modules) || starts_with_any(symbol, functions);
}

inline bool is_openblas_pool(std::string_view symbol) {
  constexpr std::array<std::string_view, 4> functions = {"blas_thread_server", "exec_blas",
                                                         "exec_threads", "legacy_exec"};
  return starts_with_any(symbol, functions);
}

}  // namespace hotline
