#include "runtimes/pools/pool_frames.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "profile/known_libraries.h"

namespace hotline {
namespace {

// What starts a thread and what a pool waits in, for a C library that is linked in too.
constexpr auto system_functions = std::to_array<std::string_view>(
    {"clone", "clone3", "__clone", "__clone3", "start_thread", "syscall", "sched_yield"});
constexpr std::array<std::string_view, 3> blas_modules = {"libopenblas", "libscipy_openblas",
                                                          "libblas.so"};

}  // namespace

PoolRole pool_role_of(const Call& call) {
  if (call.language == Language::Kernel || is_c_library(call.module) || call.module == "vdso") {
    return PoolRole::System;
  }
  if (call.language != Language::Native) return PoolRole::Work;
  if (is_thread_pool(call.module, call.symbol)) return PoolRole::Pool;
  if (std::ranges::count(system_functions, call.symbol) != 0) return PoolRole::System;
  if (!starts_with_any(call.module, blas_modules)) return PoolRole::Work;
  return is_openblas_pool(call.symbol) ? PoolRole::Pool : PoolRole::Blas;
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
