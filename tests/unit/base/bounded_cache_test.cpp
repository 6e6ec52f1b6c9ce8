#include "base/bounded_cache.h"

#include <gtest/gtest.h>

namespace hotline {
namespace {

TEST(BoundedCache, KeepsWhatIsInUseAndDropsTheRest) {
  BoundedCache<int, int> cache(4);
  int computed = 0;
  const auto count = [&] { return ++computed; };
  for (int other = 1; other <= 100; ++other) {
    EXPECT_EQ(cache.get(0, count), 1);
    cache.get(other, count);
  }
  EXPECT_EQ(cache.get(1, count), 102);
}

}  // namespace
}  // namespace hotline
