#include "profile/activity/activity_rules.h"

#include <algorithm>

#include "base/text.h"
#include "profile/known_libraries.h"

namespace hotline {
namespace {

using enum Activity;

constexpr ActivityRule under(Activity activity, std::string_view function,
                             std::string_view place = {}) {
  return {activity, true, {function, place}};
}

constexpr ActivityRule inside(Activity activity, std::string_view function,
                              std::string_view place = {}) {
  return {activity, false, {function, place}};
}

constexpr ActivityRule in_program(Activity activity, std::string_view program) {
  return {activity, true, {.program = program}};
}

// The first that fits decides. Where Hotline records a marker, the functions that it stands for are
// listed too, for --internals, old recordings and other tools' files.
constexpr auto activity_rules = std::to_array<ActivityRule>({
    // Numba.
    under(Compile, "_compile_for_arg*"),
    under(Compile, "compile", "dispatcher.py"),
    under(Compile, "compile", "numba/core/ccallback.py"),
    under(Compile, "compile_extra"),
    under(Compile, "compile_ir", "numba/"),
    under(Compile, "load_overload", "caching.py"),
    under(Compile, "build_ufunc", "numba/"),
    inside(Dispatch, "Dispatcher_call"),
    inside(Dispatch, "typeof_typecode"),
    // Julia.
    under(Compile, "jl_compile_*"),
    under(Compile, "jl_type_infer"),
    under(Compile, "jl_generate_fptr*"),
    under(Compile, "jl_lower"),
    under(Compile, "jl_expand*"),
    under(Compile, "typeinf*", "typeinfer.jl"),
    under(Compile, "compilecache", "loading.jl"),
    under(Import, "require", "loading.jl"),
    under(Import, "jl_restore_system_image"),
    under(Gc, "jl_gc_collect"),
    under(Dispatch, "jl_box_*"),
    under(Dispatch, "jl_lookup_generic*"),
    inside(Dispatch, "jl_apply_generic"),
    under(Spin, "jl_task_get_next"),
    // Cython, JAX, and the compilers that such tools start.
    under(Compile, "cythonize*", "Cython/"),
    under(Compile, "build_module", "pyximport"),
    under(Compile, "backend_compile*", "jax/"),
    under(Compile, "lower_jaxpr_to_module", "jax/"),
    in_program(Compile, "cc1"),
    in_program(Compile, "cc1plus"),
    in_program(Compile, "f951"),
    inside(Compile, "", "libLLVM"),
    inside(Compile, "", "libllvmlite"),
    // CPython.
    under(Import, "_find_and_load"),
    under(Gc, markers::gc),
    under(Gc, "gc_collect_main"),
    under(Gc, "_PyGC_Collect"),
    under(Gil, markers::gil),
    under(Gil, "take_gil"),
    under(Dispatch, markers::dispatch),
    inside(Python, markers::unknown_python_caller),
    inside(Python, "_Py*"),
    inside(Python, "", "libpython3"),
    // Open MPI, MPICH and their relatives. A Fortran binding ends in one of these calls too.
    under(Mpi, "MPI_*"),
    under(Mpi, "PMPI_*"),
    under(Mpi, "", "libmpi"),
    under(Mpi, "", "libopen-pal"),
    // OpenBLAS and MKL also wait outside their pools.
    inside(Spin, "sched_yield"),
    inside(Spin, "__sched_yield"),
    inside(Spin, "mkl_serv_lock"),
});

}  // namespace

bool FramePattern::matches(const Frame& frame) const {
  std::string_view name = frame.name;
  if (frame.kind == FrameKind::Interpreted) name.remove_prefix(name.rfind('.') + 1);
  // Julia exports most of its functions under a second name, with an i in front.
  if (name.starts_with("ijl_")) name.remove_prefix(1);
  const bool has_name = function.ends_with('*')
                            ? name.starts_with(function.substr(0, function.size() - 1))
                            : function.empty() || name == function;
  const bool is_in_program = program.empty() || frame.module == program ||
                             (frame.kind == FrameKind::Root && frame.name == program);
  return has_name && is_in_program &&
         (contains(frame.file, place) || contains(frame.module, place));
}

std::optional<ActivityRule> activity_rule_for(const Frame& frame) {
  if (!frame.mine && frame.kind != FrameKind::Kernel) {
    const auto* const rule = std::ranges::find_if(
        activity_rules, [&](const ActivityRule& each) { return each.pattern.matches(frame); });
    if (rule != activity_rules.end()) return *rule;
  }
  if (frame.kind == FrameKind::Interpreted || frame.module.starts_with("python3")) {
    return inside(Python, "");
  }
  // Whatever time a pool spends outside the work that it runs, it spends waiting for work.
  if (is_thread_pool(frame.module, frame.name) || is_openblas_pool(frame.name)) {
    return inside(Spin, "");
  }
  return std::nullopt;
}

}  // namespace hotline
