#include "access/cgroup.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

TEST(Cgroup, TheDeepestOfTooManyAreNotSearched) {
  const ScratchDirectory top;
  for (int i = 1; i < 4095; ++i) std::filesystem::create_directory(top / fmt::format("{}", i));
  top.write("1/a/cgroup.procs", "7\n");
  top.write("1/a/b/cgroup.procs", "8\n");
  EXPECT_THAT(processes_in_cgroup(top.path()), testing::ElementsAre(7));
}

}  // namespace
}  // namespace hotline
