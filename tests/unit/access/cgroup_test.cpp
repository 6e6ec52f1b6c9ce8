#include "access/cgroup.h"

#include <sys/wait.h>
#include <unistd.h>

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

TEST(Cgroup, AThreadThatHasEndedHasNotLeft) {
  const std::string elsewhere = "/sys/fs/cgroup/no such job";
  const pid_t child = ::fork();
  if (child == 0) ::_exit(0);
  ASSERT_EQ(::waitpid(child, nullptr, 0), child);
  EXPECT_FALSE(has_left_cgroup(child, elsewhere));
  EXPECT_TRUE(has_left_cgroup(::getpid(), elsewhere));
}

}  // namespace
}  // namespace hotline
