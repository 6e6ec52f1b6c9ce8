#include "recorder/memory/resident_pages.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include <gtest/gtest.h>

#include "base/file.h"
#include "base/memory_map.h"

namespace hotline {
namespace {

// A range of this process's memory, in small pages, that starts and ends with a chunk.
class ScannedRange : public testing::Test {
 protected:
  static constexpr size_t part = size_t{16} << 20;

  void SetUp() override {
    ASSERT_NE(mapping_, MAP_FAILED);
    ::madvise(mapping_, 5 * part, MADV_NOHUGEPAGE);
  }
  void TearDown() override { ::munmap(mapping_, 5 * part); }

  char* start_of(size_t index) const {
    return static_cast<char*>(mapping_) + part - reinterpret_cast<uintptr_t>(mapping_) % part +
           index * part;
  }

  // How many bytes of each of its four parts the scanner counts for the process.
  std::vector<size_t> scan(PageScanner& scanner, pid_t pid) const {
    const ProcDirectory proc(open_at(AT_FDCWD, fmt::format("/proc/{}", pid)).value());
    std::vector<size_t> bytes(4);
    for (const ResidentPages::Chunk& chunk : scanner.scan(proc, {}).chunks) {
      const size_t index =
          (chunk.number * ResidentPages::chunk_bytes - reinterpret_cast<uintptr_t>(start_of(0))) /
          part;
      if (index < bytes.size()) bytes[index] += chunk.bytes;
    }
    return bytes;
  }

  void read_part(size_t index) const {
    const volatile char* const start = start_of(index);
    for (size_t at = 0; at < part; at += page_size()) ASSERT_EQ(start[at], 0);
  }

 private:
  void* mapping_ =
      ::mmap(nullptr, 5 * part, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

TEST_F(ScannedRange, HasWhatWasWrittenButNotWhatWasReturnedOrNeverTouched) {
  std::memset(start_of(0), 1, 2 * part);
  ::madvise(start_of(1), part / 2, MADV_DONTNEED);
  PageScanner scanner;
  EXPECT_EQ(scan(scanner, ::getpid()), (std::vector<size_t>{part, part / 2, 0, 0}));
}

TEST_F(ScannedRange, LacksWhatWasOnlyRead) {
  std::memset(start_of(0), 1, part);
  read_part(1);
  PageScanner scanner;
  EXPECT_EQ(scan(scanner, ::getpid()), (std::vector<size_t>{part, 0, 0, 0}));
}

TEST_F(ScannedRange, ShowsWhereTheLastMappingOfAChunkBegins) {
  const size_t offset = 3 * page_size();
  std::memset(start_of(0), 1, part);
  ::mprotect(start_of(0) + offset, part, PROT_READ);
  const ProcDirectory proc(open_at(AT_FDCWD, "/proc/self").value());
  const std::vector<ResidentPages::Chunk> chunks = PageScanner().scan(proc, {}).chunks;
  const auto chunk = std::ranges::find(
      chunks, reinterpret_cast<uintptr_t>(start_of(0)) / ResidentPages::chunk_bytes,
      &ResidentPages::Chunk::number);
  ASSERT_NE(chunk, chunks.end());
  EXPECT_EQ(chunk->offset, 0);
  EXPECT_EQ(chunk->mapping_offset, offset);
  EXPECT_EQ(chunk->mapping, chunk[1].mapping);
}

TEST_F(ScannedRange, CountsWhatAForkSharesOnce) {
  std::memset(start_of(0), 1, 2 * part);
  const pid_t child = ::fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    std::memset(start_of(1), 2, part);
    ::raise(SIGSTOP);
    ::_exit(0);
  }
  ::waitpid(child, nullptr, WUNTRACED);
  PageScanner scanner;
  EXPECT_EQ(scan(scanner, ::getpid()), (std::vector<size_t>{part, part, 0, 0}));
  EXPECT_EQ(scan(scanner, child), (std::vector<size_t>{0, part, 0, 0}));
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
}

}  // namespace
}  // namespace hotline
