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

TEST(BoundedCache, FindsWithoutAddingInEitherGeneration) {
  BoundedCache<int, int> cache(2);
  for (int key = 1; key <= 5; ++key) cache.get(key, [&] { return -key; });
  EXPECT_EQ(cache.find(1), nullptr);
  EXPECT_EQ(*cache.find(3), -3);
  EXPECT_EQ(*cache.find(5), -5);
  EXPECT_EQ(cache.get(1, [] { return 7; }), 7);
}

}  // namespace
}  // namespace hotline
