#include "access/task_stat.h"

#include <sys/wait.h>
#include <unistd.h>

#include <gmock/gmock.h>

namespace hotline {
namespace {

TEST(TaskStat, AThreadsNameCannotForgeItsState) {
  const auto stat =
      parse_task_stat("9 (a) Z 1 (b) S 42 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 555 0 66 0 0 0 777 0");
  ASSERT_TRUE(stat);
  EXPECT_EQ(stat->name, "a) Z 1 (b");
  EXPECT_FALSE(stat->exited);
  EXPECT_EQ(stat->parent, 42);
  EXPECT_EQ(stat->start_ticks, 555U);
  EXPECT_EQ(stat->stack_start, 777U);
  EXPECT_EQ(stat->resident_pages, 66);
  EXPECT_FALSE(parse_task_stat("9 (a) S 42"));
}

TEST(TaskStat, TellsAForkFromAProgramOfItsOwn) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(0);
  EXPECT_THAT(children_of(::getpid()), testing::Contains(child));
  EXPECT_FALSE(read_task_stat(child).value().has_executed);
  EXPECT_TRUE(read_task_stat(::getpid()).value().has_executed);
  ::waitpid(child, nullptr, 0);
}

}  // namespace
}  // namespace hotline
