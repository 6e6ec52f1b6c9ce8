#include "base/text.h"

#include <random>

#include <gtest/gtest.h>

namespace hotline {
namespace {

TEST(Text, SplitKeepsEmptyPieces) {
  EXPECT_EQ(split(";a;;b", ';'), (std::vector<std::string_view>{"", "a", "", "b"}));
  EXPECT_EQ(split("", ';'), std::vector<std::string_view>{""});
  EXPECT_EQ(split({}, ';'), std::vector<std::string_view>{""});
}

TEST(Text, NumbersMustBeWholeAndFit) {
  EXPECT_EQ(parse_integer<uint8_t>("255"), 255);
  EXPECT_FALSE(parse_integer<uint8_t>("256"));
  EXPECT_FALSE(parse_integer<int>("12x"));
  EXPECT_EQ(parse_decimal("0.25"), 0.25);
  EXPECT_FALSE(parse_decimal("inf"));
  EXPECT_EQ(with_commas(999), "999");
  EXPECT_EQ(with_commas(1234567), "1,234,567");
}

TEST(Text, PrintableKeepsTextAndReplacesTheRest) {
  EXPECT_EQ(printable("größe 函数 🔥"), "größe 函数 🔥");
  EXPECT_EQ(printable("a\x1b[2J\xff"), "a\uFFFD[2J\uFFFD");
  EXPECT_EQ(printable("\xc0\xaf"), "\uFFFD\uFFFD");  // An overlong '/'.
  EXPECT_EQ(printable("\xc2\x9b"), "\uFFFD");        // CSI in one character.
}

TEST(Text, PrintableIsStableOnAnyBytes) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 12, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string once = printable(bytes);
    EXPECT_EQ(printable(once), once);
    for (std::string_view rest = once; !rest.empty();) EXPECT_GE(take_code_point(rest), U' ');
  }
}

}  // namespace
}  // namespace hotline
