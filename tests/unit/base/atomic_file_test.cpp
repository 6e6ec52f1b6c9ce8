#include "base/atomic_file.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include <atomic>
#include <thread>

#include <gmock/gmock.h>

#include "base/file.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Output, ReplacesAFileThroughItsLinkAndKeepsItsMode) {
  const ScratchDirectory scratch;
  const std::string real = scratch.write("real", "old");
  ::chmod(real.c_str(), 0600);
  std::filesystem::create_symlink("real", scratch / "link");

  ASSERT_TRUE(write_output(scratch / "link", "new"));
  EXPECT_EQ(*read_file(real), "new");
  EXPECT_EQ(std::filesystem::status(real).permissions(), std::filesystem::perms{0600});
  EXPECT_TRUE(std::filesystem::is_symlink(scratch / "link"));
}

TEST(Output, AFileThatAGroupSharesStaysSharedWhateverTheUmask) {
  const ScratchDirectory scratch;
  const std::string path = scratch.write("shared", "old");
  ::chmod(path.c_str(), 0664);
  const mode_t usual = ::umask(077);
  EXPECT_TRUE(write_output(path, "new"));
  ::umask(usual);
  EXPECT_EQ(std::filesystem::status(path).permissions(), std::filesystem::perms{0664});
}

TEST(Output, TheNameOfADescriptorAddsToItsFile) {
  const ScratchDirectory scratch;
  const std::string log = scratch.write("log", "earlier ");
  const auto appending = open_at(AT_FDCWD, log, O_WRONLY | O_APPEND);
  ASSERT_TRUE(write_output(fmt::format("/dev/fd/{}", appending->get()), "later"));
  EXPECT_EQ(*read_file(log), "earlier later");

  const auto reading = open_at(AT_FDCWD, log);
  EXPECT_FALSE(check_output(fmt::format("/dev/fd/{}", reading->get())));
}

TEST(Output, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const ScratchDirectory scratch;
  const std::string path = scratch.write("out", "old");
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tiny{4, usual.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &tiny);
  const Result<void> written = write_output(path, "more than fits");
  ::setrlimit(RLIMIT_FSIZE, &usual);

  ASSERT_FALSE(written);
  EXPECT_THAT(written.error().cause, HasSubstr(path));
  EXPECT_EQ(*read_file(path), "old");
  EXPECT_THAT(*list_directory_at(AT_FDCWD, scratch.path()), ElementsAre("out"));
}

TEST(Output, OfManyWritersThatSawTheSameFileOneReplacesIt) {
  const ScratchDirectory scratch;
  const std::string path = scratch / "out";
  for (int round = 0; round < 10; ++round) {
    const std::optional<FileVersion> seen = version_of_file(path);
    std::atomic<int> winners = 0;
    std::vector<std::jthread> writers(8);
    for (std::jthread& writer : writers) {
      writer = std::jthread([&] {
        const Result<void> written = write_output_unless_changed(path, "new", seen);
        if (written) ++winners;
        EXPECT_TRUE(written || written.error().system_code == EEXIST);
      });
    }
    writers.clear();
    EXPECT_EQ(winners, 1);
  }
  EXPECT_THAT(*list_directory_at(AT_FDCWD, scratch.path()), ElementsAre("out"));
}

TEST(Output, ANewFileReplacesNothingAndFollowsNoLink) {
  const ScratchDirectory scratch;
  std::filesystem::create_symlink("planted", scratch / "link");
  EXPECT_EQ(write_new_file(scratch / "link", "new", 0600).error().system_code, EEXIST);
  ASSERT_TRUE(write_new_file(scratch / "out", "first", 0600));
  EXPECT_EQ(write_new_file(scratch / "out", "second", 0600).error().system_code, EEXIST);
  EXPECT_EQ(*read_file(scratch / "out"), "first");
  EXPECT_FALSE(std::filesystem::exists(scratch / "planted"));
}

TEST(Output, TheCheckNamesTheFixAndCreatesNothing) {
  const ScratchDirectory scratch;
  EXPECT_TRUE(check_output(scratch / "fine"));
  EXPECT_THAT(check_output(scratch / "no/such").error().fix, HasSubstr("Create its folder"));
  EXPECT_THAT(check_output(scratch.path()).error().fix, HasSubstr("name of a file"));
  EXPECT_THAT(*list_directory_at(AT_FDCWD, scratch.path()), ElementsAre());
}

}  // namespace
}  // namespace hotline
