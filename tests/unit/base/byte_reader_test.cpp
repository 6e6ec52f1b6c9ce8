#include "base/byte_reader.h"

#include <gtest/gtest.h>

namespace hotline {
namespace {

TEST(ByteReader, FailsForGoodAfterAReadPastTheEnd) {
  ByteReader reader(bytes_of(std::string_view("ab\0\1\2", 5)));
  EXPECT_EQ(reader.read_string(), "ab");
  EXPECT_TRUE(reader.ok());
  EXPECT_EQ(reader.read<uint32_t>(), 0U);
  EXPECT_EQ(reader.read<uint8_t>(), 0);
  EXPECT_FALSE(reader.ok());
}

TEST(ByteReader, AStringNeedsItsEnd) {
  ByteReader reader(bytes_of("abc"));
  EXPECT_EQ(reader.read_string(), "");
  EXPECT_FALSE(reader.ok());
}

}  // namespace
}  // namespace hotline
