#include "jit/jit_tracker.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/unit/support/own_process.h"

namespace hotline {
namespace {

TEST(JitTracker, ReadsALimitedNumberOfSources) {
  OwnProcess own;
  for (uint64_t i = 1; i <= 33; ++i) {
    const std::string path = fmt::format("/tmp/jit-{}.dump", i);
    own.root.write(path.substr(1), std::string(100, 'x'));  // Each that is read gets a complaint.
    own.map({.range = {Address(i << 32), Address((i << 32) + 1)}, .path = path});
  }
  own.sample();
  EXPECT_THAT(own.advice(), testing::HasSubstr("jit-32.dump"));
  EXPECT_THAT(own.advice(), testing::Not(testing::HasSubstr("jit-33.dump")));
}

}  // namespace
}  // namespace hotline
