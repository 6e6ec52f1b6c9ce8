#include "profile/ownership/ownership.h"

#include <set>

#include <gtest/gtest.h>

#include "profile/ownership/owner_overrides.h"

namespace hotline {
namespace {

class OwnershipOnDisk : public testing::Test {
 protected:
  Launch launch(std::vector<std::string> arguments, std::string folder) const {
    return {.executable = arguments.front(),
            .arguments = arguments,
            .folders = {std::move(folder)},
            .exists = [this](const std::string& path) { return files.contains(path); }};
  }

  bool is_mine(std::string path, std::string binary = "") const {
    return Ownership(launch({"/usr/bin/python3"}, "/"), project)
        .is_mine({.name = "f", .path = std::move(path), .binary = std::move(binary)}, false);
  }

  std::set<std::string> files;
  UserProject project;
};

TEST_F(OwnershipOnDisk, ProjectsInUnusualPlacesAreMine) {
  for (const char* path :
       {"/usr/src/app/fit.py", "/usr/workspace/me/fit.py", "/usr/local/app/fit.py",
        "/opt/ml/code/fit.py", "/home/julia/fit.py", "/share/julia/fit.jl", "/home/me/apps/fit.py",
        "/home/me/software/fit/lib/grid.py", "/home/me/.julia/config/startup.jl", "REPL[2]"}) {
    EXPECT_TRUE(is_mine(path)) << path;
  }
}

TEST_F(OwnershipOnDisk, TheLibrariesOfAClusterAreNot) {
  for (const char* binary :
       {"/opt/intel/oneapi/mkl/2024.0/lib/libmkl_core.so.2", "/opt/cray/pe/lib64/libsci_gnu.so",
        "/opt/openmpi/4.1/lib/libmpi.so", "/apps/fftw/3.3/libfftw3.so", "/sw/hdf5/lib/libhdf5.so",
        "/cm/shared/apps/gsl/lib/libgsl.so", "/cvmfs/software.eessi.io/versions/x/libblis.so",
        "/home/me/spack/opt/spack/linux-rhel8-zen2/gcc-12/fftw-3.3/lib/libfftw3.so",
        "/projects/store/fftw-3.3.10-q5kz7mxw2a4bcdefghijklmnopqrstuv/lib/libfftw3.so",
        "/home/me/.local/easybuild/software/FFTW/3.3/lib/libfftw3.so", "/usr/local/lib/libx.so",
        "/data/py/lib64/python3.9/lib-dynload/math.so", "/data/py/lib64/libpython3.9.so.1.0"}) {
    EXPECT_FALSE(is_mine("", binary)) << binary;
    EXPECT_FALSE(is_mine("/tmp/build/x.c", binary)) << binary;
  }
}

TEST_F(OwnershipOnDisk, AnEnvironmentMayShareItsFolderWithAProject) {
  files = {"/p/pyvenv.cfg", "/home/me/lib64/pkgconfig/python3.pc"};
  for (const char* path : {"/p/fit.py", "/p/lib/grid.py", "/p/src/a/b.py", "/home/me/fit.py"}) {
    EXPECT_TRUE(is_mine(path)) << path;
  }
  EXPECT_TRUE(is_mine("/p/include/grid.h", "/p/bin/solver"));
  EXPECT_FALSE(is_mine("/p/lib/python3.13/site-packages/a.py"));
  EXPECT_FALSE(is_mine("", "/p/lib/libmkl_rt.so.2"));
  EXPECT_FALSE(is_mine("", "/home/me/lib64/libffi.so"));
}

TEST_F(OwnershipOnDisk, TheLaunchedScriptIsMineAnywhere) {
  files = {"/e/site-packages/a/fit.py", "/e/site-packages/ray/worker.py"};
  project.learn_from(launch({"python3", "-X", "dev", "a/fit.py"}, "/e/site-packages"), true);
  project.learn_from(launch({"python3", "/e/site-packages/ray/worker.py"}, "/"), false);
  EXPECT_TRUE(is_mine("/e/site-packages/a/fit.py"));
  EXPECT_FALSE(is_mine("/e/site-packages/a/other.py"));
  EXPECT_FALSE(is_mine("/e/site-packages/ray/worker.py"));
}

TEST_F(OwnershipOnDisk, AProjectMayLieAmongASitesSoftware) {
  files = {"/apps/mine/fit.py", "/apps/tool/bin/run.py"};
  project.learn_from(launch({"python3", "/apps/mine/fit.py"}, "/apps"), true);
  project.learn_from(launch({"python3", "run.py"}, "/apps/tool/bin"), true);
  project.learn_from(launch({"/opt/solver/bin/solver"}, "/opt/solver"), true);
  EXPECT_TRUE(is_mine("/apps/mine/model/grid.py"));
  EXPECT_TRUE(is_mine("", "/opt/solver/bin/solver"));
  EXPECT_FALSE(is_mine("/apps/mine/.venv/lib/python3.13/site-packages/a.py"));
  EXPECT_FALSE(is_mine("", "/apps/fftw/lib/libfftw3.so"));
  EXPECT_FALSE(is_mine("", "/apps/tool/bin/helper"));
}

TEST_F(OwnershipOnDisk, JuliasImageHasMyCodeOnlyWhereItsSourceIsHere) {
  files = {"/home/me/Model/src/Model.jl"};
  for (const char* source : {"", "none", "simdloop.jl", "/cache/build/julia/contrib/x.jl"}) {
    EXPECT_FALSE(is_mine(source, "/data/j/lib/julia/sys.so")) << source;
  }
  EXPECT_TRUE(is_mine("/home/me/Model/src/Model.jl", "/data/j/lib/julia/sys.so"));
}

TEST(Ownership, FollowsTheFrameText) {
  for (const char* mine :
       {"f (fit.py:1)", "f (/home/me/lib/fit.c:1)", "f (<stdin>:1)", "f (solver)", "f (libmine.so)",
        "f (__main__)_[j]", "f (fit.py)", "f (work.cpython-313-x86_64-linux-gnu.so)",
        "f (my-julia/a.jl:1)", "f (julia/model.py:1)", "f (./stdlib/model.py:1)",
        "f (/usr/src/app/fit.py:1)"}) {
    EXPECT_TRUE(looks_mine(parse_frame(mine, false))) << mine;
  }
  for (const char* other : {"f_[k]",
                            "[worker]",
                            "exp@plt (solver)",
                            "f (<frozen os>:1)",
                            "f (View.MemoryView:9)",
                            "f (stdlib/os.py:1)",
                            "f (site-packages/a.py:1)",
                            "f (.venv/lib/python3.13/site-packages/a.py:1)",
                            "f (julia/float.jl:497)",
                            "f (/home/me/.julia/packages/A/x/a.jl:1)",
                            "f (libc.so.6)",
                            "f (/usr/include/c++/12/vector:1)",
                            "f (numba.np.arraymath)_[j]",
                            "f (python3.13)",
                            "f (vdso)",
                            "f (_generator)",
                            "f (libopenblasp-r0.3.30.so)",
                            "[unknown] (anonymous)",
                            "f (_multiarray_umath.cpython-313-x86_64-linux-gnu.so)",
                            "f (stdlib/os.py)",
                            "f (library/core/src/iter/mod.rs:9)"}) {
    const Frame frame = parse_frame(other, false);
    EXPECT_FALSE(looks_mine(frame) || has_unknown_owner(frame)) << other;
  }
}

TEST(Ownership, ABareNameIsNobodys) {
  for (const char* name : {"scala.collection.Iterator.foreach_[j]", "core::mem::swap", "solve"}) {
    const Frame frame = parse_frame(name, false);
    EXPECT_TRUE(!looks_mine(frame) && has_unknown_owner(frame)) << name;
  }
}

// Whether `place` turns a library's frame into the user's.
bool claims(std::string_view place, Frame frame) {
  OwnerOverrides overrides("/home/me");
  overrides.add(place, true);
  overrides.apply_to(frame);
  EXPECT_EQ(overrides.is_used(place, {&frame, 1}), frame.mine) << place;
  return frame.mine;
}

TEST(OwnerOverrides, APlaceIsAPathOrAWholeName) {
  const Frame frame{.name = "f",
                    .file = "site-packages/grid/solve.py",
                    .module = "grid.solve",
                    .path = "/home/me/env/site-packages/grid/solve.py"};
  for (const char* place : {"grid", "grid/", "solve", "grid/solve.py", "grid.solve",
                            "./env/site-packages/grid", "/home/me/env/site-packages/grid/"}) {
    EXPECT_TRUE(claims(place, frame)) << place;
  }
  for (const char* place : {"gri", "rid", "f", "/grid", "./grid", "/home/m", ".", "/", "me"}) {
    EXPECT_FALSE(claims(place, frame)) << place;
  }
}

TEST(OwnerOverrides, ABinaryIsClaimedWithoutTheSystemsHeaders) {
  EXPECT_TRUE(claims("libgrid", {.path = "/build/x.c", .binary = "/apps/libgrid.so.1"}));
  EXPECT_FALSE(claims("libgrid", {.path = "/usr/include/v.h", .binary = "/apps/libgrid.so.1"}));
}

TEST(OwnerOverrides, TextIsMatchedByWhatItShows) {
  EXPECT_TRUE(claims("./src", parse_frame("f (src/a.py:1)", false)));
  EXPECT_FALSE(claims(".", parse_frame("f (stdlib/os.py:1)", false)));
  EXPECT_TRUE(claims("libgrid.so", parse_frame("f (libgrid.so.1)", false)));
  EXPECT_TRUE(claims("org.example", parse_frame("org.example.Grid.step_[j]", false)));
  EXPECT_TRUE(claims("solver", parse_frame("<solver::Grid as core::ops::Add>::add", false)));
  EXPECT_FALSE(claims("solver", parse_frame("solvers::step", false)));
  EXPECT_FALSE(claims("solver", parse_frame("solver_[k]", false)));
}

TEST(OwnerOverrides, TheInnermostPlaceDecidesAndThenTheLast) {
  OwnerOverrides overrides;
  overrides.add("/p/vendor/patched", true);
  overrides.add("vendor", true);
  overrides.add("/p/vendor", false);
  overrides.add("/p", true);
  for (const auto& [path, mine] :
       {std::pair("/p/a.c", true), {"/p/vendor/a.c", false}, {"/p/vendor/patched/a.c", true}}) {
    Frame frame{.mine = !mine, .path = path};
    overrides.apply_to(frame);
    EXPECT_EQ(frame.mine, mine) << path;
  }
}

}  // namespace
}  // namespace hotline
