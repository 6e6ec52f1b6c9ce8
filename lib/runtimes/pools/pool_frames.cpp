#include "runtimes/pools/pool_frames.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "runtimes/c_library.h"

namespace hotline {
namespace {

// By the start of the file's name: wheels add a hash to it. Most are stripped.
constexpr std::array<std::string_view, 7> pool_modules = {
    "libgomp", "libomp", "libiomp5", "libtbb.", "omppool.", "tbbpool.", "workqueue."};
constexpr std::array<std::string_view, 3> blas_modules = {"libopenblas", "libscipy_openblas",
                                                          "libblas.so"};
constexpr std::array<std::string_view, 4> blas_pool_functions = {"blas_thread_server", "exec_blas",
                                                                 "exec_threads", "legacy_exec"};

bool starts_with_any(std::string_view text, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return text.starts_with(prefix); });
}

// What starts a thread, and what a pool calls to wait.
bool is_system(const Call& call) {
  return call.language == Language::Kernel || call.language == Language::Marker ||
         is_c_library(call.module) || call.module == "vdso";
}

bool is_blas(const Call& call) { return starts_with_any(call.module, blas_modules); }

bool is_pool(const Call& call) {
  if (call.language != Language::Native) return false;
  return starts_with_any(call.module, pool_modules) ||
         (is_blas(call) && starts_with_any(call.symbol, blas_pool_functions));
}

}  // namespace

std::optional<PoolFrames> find_pool_frames(const CallStack& stack) {
  const auto first_from = [&](size_t index, auto wanted) {
    while (index < stack.frames.size() && !wanted(*stack.frames[index].call)) ++index;
    return index;
  };
  const size_t entry = first_from(0, [](const Call& call) { return !is_system(call); });
  if (entry == stack.frames.size()) return std::nullopt;

  // Any thread that starts in OpenBLAS is one of its pool's, whether or not the function has a
  // name.
  const Call& started_in = *stack.frames[entry].call;
  const bool is_worker = !stack.truncated && (is_pool(started_in) || is_blas(started_in));
  const size_t first = is_worker ? entry : first_from(entry, is_pool);
  if (first == stack.frames.size()) return std::nullopt;

  PoolFrames pool{.is_worker = is_worker, .first = first};
  const size_t body =
      first_from(first + 1, [](const Call& call) { return !is_pool(call) && !is_system(call); });
  if (body < stack.frames.size()) pool.body = body;
  return pool;
}

}  // namespace hotline
