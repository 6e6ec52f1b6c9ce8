#include "access/scatter_reader.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <string>

#include <gtest/gtest.h>

#include "base/file.h"

namespace hotline {
namespace {

TargetMemory memory_of_process(pid_t pid) {
  return TargetMemory(*open_at(AT_FDCWD, fmt::format("/proc/{}/mem", pid)));
}

AddressRange range_of(std::string_view text) {
  const Address start(reinterpret_cast<uint64_t>(text.data()));
  return {start, start + text.size()};
}

std::string read_parts(ScatterReader& reader, const std::vector<AddressRange>& parts) {
  std::string text(64, '\0');
  text.resize(reader.read(parts, std::as_writable_bytes(std::span(text))));
  return text;
}

TEST(ScatterReader, ReadsTheSameWithAndWithoutTheSystemCall) {
  const AddressRange unmapped{Address(8), Address(16)};
  for (const pid_t pid : {::getpid(), -1}) {  // The system call fails for the second.
    ScatterReader reader(pid, memory_of_process(::getpid()));
    EXPECT_EQ(read_parts(reader, {range_of("two"), range_of("one")}), "twoone");
    EXPECT_EQ(read_parts(reader, {range_of("one"), unmapped, range_of("two")}), "one");
    EXPECT_EQ(read_parts(reader, {unmapped, range_of("one")}), "");
    EXPECT_EQ(read_parts(reader, {}), "");
    EXPECT_TRUE(reader.is_same_program());
  }
}

TEST(ScatterReader, NoticesThatItsProcessRunsAnotherProgram) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::raise(SIGSTOP);
    ::execl("/bin/sh", "sh", "-c", "kill -STOP $$", nullptr);
    ::_exit(1);
  }
  ::waitpid(child, nullptr, WUNTRACED);
  const ScatterReader reader(child, memory_of_process(child));
  EXPECT_TRUE(reader.is_same_program());
  ::kill(child, SIGCONT);
  ::waitpid(child, nullptr, WUNTRACED);
  EXPECT_FALSE(reader.is_same_program());
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
}

}  // namespace
}  // namespace hotline
