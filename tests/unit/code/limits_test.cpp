#include <fmt/core.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "code/elf/elf_file.h"
#include "code/native_names.h"

namespace hotline {
namespace {

bool is_shown_as_it_is(const std::string& symbol) { return native_name(symbol) == symbol; }

TEST(NameLimits, OfASymbol) {
  const std::string table(100'000, 'x');
  EXPECT_EQ(Section{.bytes = bytes_of(table)}.string_at(0).size(), 64 << 10);
}

TEST(NameLimits, OfAMangledName) {
  const auto of_size = [](size_t size) {
    return fmt::format("_Z{}{}v", size - 7, std::string(size - 7, 'f'));
  };
  EXPECT_FALSE(is_shown_as_it_is(of_size(4096)));
  EXPECT_TRUE(is_shown_as_it_is(of_size(4097)));
}

TEST(NameLimits, OfTemplatesTimesReferences) {
  const auto with_references = [](int count) {
    std::string symbol = "_Z1fI";
    for (int i = 1; i < 128; ++i) symbol += "1aIiE";
    symbol += "Ev";
    for (int i = 0; i < count; ++i) symbol += "RT_";
    return symbol;
  };
  EXPECT_FALSE(is_shown_as_it_is(with_references(128)));
  EXPECT_TRUE(is_shown_as_it_is(with_references(129)));
}

}  // namespace
}  // namespace hotline
