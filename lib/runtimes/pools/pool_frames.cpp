#include "runtimes/pools/pool_frames.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "runtimes/c_library.h"

namespace hotline {
namespace {

// By the start of the file's name: wheels add a hash to it. Most are stripped.
constexpr auto pool_modules = std::to_array<std::string_view>({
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
constexpr std::array<std::string_view, 3> pool_functions = {"GOMP_", "gomp_", "__kmp"};
// What starts a thread and what a pool waits in, for a C library that is linked in too.
constexpr auto system_functions = std::to_array<std::string_view>(
    {"clone", "clone3", "__clone", "__clone3", "start_thread", "syscall", "sched_yield"});
constexpr std::array<std::string_view, 3> blas_modules = {"libopenblas", "libscipy_openblas",
                                                          "libblas.so"};
constexpr std::array<std::string_view, 4> blas_pool_functions = {"blas_thread_server", "exec_blas",
                                                                 "exec_threads", "legacy_exec"};

bool starts_with_any(std::string_view text, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return text.starts_with(prefix); });
}

}  // namespace

PoolRole pool_role_of(const Call& call) {
  if (call.language == Language::Kernel || is_c_library(call.module) || call.module == "vdso") {
    return PoolRole::System;
  }
  if (call.language != Language::Native) return PoolRole::Work;
  if (starts_with_any(call.module, pool_modules) || starts_with_any(call.symbol, pool_functions)) {
    return PoolRole::Pool;
  }
  if (std::ranges::count(system_functions, call.symbol) != 0) return PoolRole::System;
  if (!starts_with_any(call.module, blas_modules)) return PoolRole::Work;
  return starts_with_any(call.symbol, blas_pool_functions) ? PoolRole::Pool : PoolRole::Blas;
}

std::optional<PoolFrames> find_pool_frames(size_t size, bool is_truncated,
                                           const std::function<PoolRole(size_t)>& role_at) {
  using enum PoolRole;
  const auto first_from = [&](size_t index, auto wanted) {
    while (index < size && !wanted(role_at(index))) ++index;
    return index;
  };
  const size_t entry = first_from(0, [](PoolRole role) { return role != System; });
  if (entry == size) return std::nullopt;

  const bool is_worker = !is_truncated && role_at(entry) != Work;
  const size_t first =
      is_worker ? entry : first_from(entry, [](PoolRole role) { return role == Pool; });
  if (first == size) return std::nullopt;

  PoolFrames pool{.is_worker = is_worker, .first = first};
  const size_t body =
      first_from(first + 1, [](PoolRole role) { return role == Work || role == Blas; });
  if (body < size) pool.body = body;
  return pool;
}

std::optional<PoolFrames> find_pool_frames(const CallStack& stack) {
  return find_pool_frames(stack.frames.size(), stack.truncated,
                          [&](size_t index) { return stack.frames[index].call->pool_role; });
}

}  // namespace hotline
