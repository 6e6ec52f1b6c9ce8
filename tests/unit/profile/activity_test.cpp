#include "profile/activity/activity.h"

#include <gmock/gmock.h>

#include "profile/formats/folded/folded_writer.h"
#include "profile/operations/filter.h"
#include "tests/unit/support/profiles.h"

namespace hotline {
namespace {

TEST(Activities, AreJudgedFromTheFrames) {
  const std::string main = "python;main (fit.py:1);";
  const std::string import = "_find_and_load (<frozen importlib._bootstrap>:1);";
  const std::string compile = "Dispatcher.compile (site-packages/numba/core/dispatcher.py:1);";
  const std::vector<std::pair<std::string, std::string_view>> cases = {
      {main + "malloc (libc.so.6)", "python"},
      {main + "pow (libm.so.6)", "native"},
      {main + "compile (fit.py:2)", "python"},
      {main + "mpi_helper (solver.c:2);MPI_Wrapper (solver.c:3)", "native"},
      {main + "read (libc.so.6);vfs_read_[k]", "kernel"},
      {main + "[kernel]", "kernel"},
      {main + "read (libc.so.6);[off-cpu]", "sleep"},
      {main + "[gil];[off-cpu]", "gil"},
      {main + "[gc]", "gc"},
      {main + import + "[gc]", "import"},
      {main + import + "<module> (simulate.py:9)", "python"},
      {main + import + compile + import + "[kernel]", "compile"},
      {main + import + "[meanwhile];dgemm (libblas.so.3)", "native"},
      {"f951;parse", "compile"},
      {main + "f951 (libgenerated.so)", "native"},
      {"julia;f (a.jl:1)_[j];[dispatch]", "dispatch"},
      {"julia;f (a.jl:1)_[j];ijl_box_float64 (libjulia-internal.so.1);[gc]", "gc"},
      {"julia;[dispatch];jl_compile_method_internal (libjulia-internal.so.1)", "compile"},
      {"julia;require (julia/base/loading.jl:1);memcpy (libc.so.6)", "import"},
      {"a;main (a.c:1);PMPI_Barrier (libmpi.so.40);sched_yield (libc.so.6);[kernel]", "mpi"},
      {"a;main (a.f90:1);mpi_bcast_ (libmpifort.so.12);memcpy (libc.so.6)", "mpi"},
      {"a;main (a.c:1);GOMP_parallel (libgomp.so.1);main (a.c:2)", "native"},
      {"a;[libgomp.so.1+0x10];syscall (libc.so.6);[kernel]", "spin"},
      {"a;[libgomp.so.1+0x10];syscall (libc.so.6);[off-cpu]", "sleep"},
      {"a;mkl_blas_dgemm (libmkl_core.so.2);__kmp_wait_4 (libiomp5.so)", "spin"},
      {"a;[libtbb.so.12+0x10]", "spin"},
      {"a;blas_thread_server (libopenblas.so.0)", "spin"},
      {"a;blas_thread_server (libopenblas.so.0);dgemm_kernel (libopenblas.so.0)", "native"}};
  for (const auto& [stack, activity] : cases) {
    const Profile profile = profile_of(stack + " 1\n");
    EXPECT_EQ(name_of(Activities(profile)[profile.entries()[0].stack]), activity) << stack;
  }
}

TEST(Activities, CountTheKernelAsMpiUnderALineThatDoesLittleElse) {
  for (const auto& [other_work, activity] : {std::pair(1, "mpi"), std::pair(9, "kernel")}) {
    const Profile profile = profile_of(
        fmt::format("p;f (a.py:1);[kernel] 50\np;f (a.py:1);MPI_Barrier (libmpi.so.12) 9\n"
                    "p;f (a.py:1);sin (libm.so.6) {}\n",
                    other_work));
    EXPECT_EQ(name_of(Activities(profile)[profile.entries()[0].stack]), activity);
  }
}

TEST(DroppedStacks, LeaveTheWholeAndTakeTheirGapsAlong) {
  Profile profile =
      recording_of("p;f (a.py:1) 6\np;f (a.py:1);[gc] 3\np;[truncated];g (libg.so.1) 1\n", 1e6);
  profile.metadata.quality = {.truncated_samples = 1, .counted_weight = 10'000'000};
  const Profile rest =
      filtered(profile, {.mine = true, .drop = {regex("^g ")}, .without = {Activity::Gc}});
  EXPECT_EQ(to_folded(rest).value(), "p;f (a.py:1) 6\n");
  EXPECT_EQ(rest.whole().samples, 6);
  EXPECT_EQ(rest.metadata.quality.truncated_samples, 0);
  EXPECT_EQ(rest.metadata.quality.counted_weight, 6'000'000);
}

}  // namespace
}  // namespace hotline
