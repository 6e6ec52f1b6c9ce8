#include "unwind/rule_cache.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include <gtest/gtest.h>

#include "base/file.h"

namespace hotline {
namespace {

TEST(RuleCache, AReturnAddressStaysOneAfterItsUnannouncedCodeIsFreed) {
  constexpr size_t size = 4096;
  constexpr uint8_t nop = 0x90;
  constexpr uint8_t call = 0xe8;  // Four bytes of distance follow.
  void* memory = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::span code(static_cast<uint8_t*>(memory), size);
  const Address start(reinterpret_cast<uintptr_t>(memory));
  Process process;
  process.memory = TargetMemory(open_at(AT_FDCWD, "/proc/self/mem").value());
  const CodeRegion region{.range = {start, start + size}};
  RuleCache rules;
  const auto verdict_at = [&](size_t offset) {
    return rules.site({process, region, start + offset}).as_return;
  };

  std::ranges::fill(code, nop);
  code[100] = call;
  EXPECT_EQ(verdict_at(104), RuleCache::Return::AfterCall);

  ::madvise(memory, size, MADV_DONTNEED);
  EXPECT_EQ(verdict_at(104), RuleCache::Return::AfterCall);
  EXPECT_EQ(verdict_at(204), RuleCache::Return::Implausible) << "no call was ever seen there";

  std::ranges::fill(code, nop);
  EXPECT_EQ(verdict_at(104), RuleCache::Return::Implausible) << "other code has taken its place";
  ::munmap(memory, size);
}

}  // namespace
}  // namespace hotline
