// What an image gets from outside its own sections: from memory, xz streams and .dwp packages.

#include <lzma.h>

#include <random>

#include <gmock/gmock.h>

#include "base/file.h"
#include "code/dwarf/decompress.h"
#include "code/dwarf/split_units.h"
#include "code/elf/dynamic_sections.h"
#include "code/outlined_regions.h"

namespace hotline {
namespace {

std::vector<std::byte> damaged_copy(Bytes intact, size_t within, std::mt19937& random) {
  std::vector<std::byte> bytes(intact.begin(), intact.end());
  for (int i = 0; i < 4; ++i) bytes[random() % within] = static_cast<std::byte>(random());
  return bytes;
}

TEST(DynamicSectionsTest, KeepTheBuildIdAndTheSymbolsAndSurviveDamage) {
  const ElfFile file = ElfFile::map(open_at(AT_FDCWD, SAMPLE_PROGRAM)->get()).value();
  const auto rebuilt = [&](std::vector<std::byte> bytes) {
    return ElfFile::adopt(
               with_dynamic_sections(std::move(bytes), file.header(), file.segments(), 0))
        .value();
  };
  const ElfFile intact = rebuilt({file.bytes().begin(), file.bytes().end()});
  EXPECT_EQ(text_of(intact.build_id()), text_of(file.build_id()));
  EXPECT_EQ(intact.section_of_type(SHT_DYNSYM).header.sh_offset,
            file.section_of_type(SHT_DYNSYM).header.sh_offset);

  std::mt19937 random(5);
  const size_t tables_end = file.section_named(".dynstr").header.sh_offset;
  for (int round = 0; round < 2000; ++round) {
    const size_t within = round % 2 == 0 ? tables_end : file.bytes().size();
    EXPECT_FALSE(rebuilt(damaged_copy(file.bytes(), within, random)).is_damaged());
  }
}

std::vector<std::byte> xz_of(Bytes content) {
  std::vector<std::byte> stream(1 << 20);
  size_t size = 0;
  EXPECT_EQ(lzma_easy_buffer_encode(
                0, LZMA_CHECK_CRC32, nullptr, reinterpret_cast<const uint8_t*>(content.data()),
                content.size(), reinterpret_cast<uint8_t*>(stream.data()), &size, stream.size()),
            LZMA_OK);
  stream.resize(size);
  return stream;
}

TEST(DecompressXzTest, GivesTheContentOrAnError) {
  const std::string content = read_file(SAMPLE_PROGRAM).value();
  const std::vector<std::byte> stream = xz_of(bytes_of(content));
  EXPECT_EQ(text_of(decompress_xz({.bytes = stream}).value()), content);

  std::mt19937 random(6);
  for (int round = 0; round < 200; ++round) {
    EXPECT_FALSE(decompress_xz({.bytes = Bytes(stream).first(random() % stream.size())}));
    const auto result = decompress_xz({.bytes = damaged_copy(stream, stream.size(), random)});
    EXPECT_TRUE(!result || text_of(*result) == content);
  }
}

TEST(DecompressXzTest, RefusesContentPastTheLimit) {
  const auto stream = xz_of(std::vector<std::byte>((size_t{128} << 20) + 2));
  EXPECT_THAT(decompress_xz({.bytes = stream}).error().cause,
              testing::HasSubstr("limit of 128 MiB"));
}

TEST(PackageIndexTest, GivesAUnitsOwnPartsAndNothingOutsideTheSections) {
  const std::vector<uint32_t> words = {5, 2, 2, 4,              // Version, columns, rows, slots.
                                       0, 0, 7, 0, 9, 0, 0, 0,  // Ids.
                                       0, 2, 1, 0,              // Their rows.
                                       1, 3,                    // .debug_info, .debug_abbrev.
                                       0, 0, 4, 2,              // Offsets.
                                       4, 2, 6, 3};             // Sizes.
  const Bytes index = std::as_bytes(std::span(words));
  const DwarfSections::Contents whole = {bytes_of("ninesevenX"), bytes_of("ABcde")};
  EXPECT_EQ(text_of(find_in_package(index, 7, whole).value()[DwarfSections::Info]), "sevenX");
  EXPECT_EQ(text_of(find_in_package(index, 9, whole).value()[DwarfSections::Abbrev]), "AB");
  EXPECT_FALSE(find_in_package(index, 8, whole));

  std::mt19937 random(7);
  for (int round = 0; round < 5000; ++round) {
    const auto parts = find_in_package(damaged_copy(index, index.size(), random), 7, whole);
    EXPECT_THAT("ninesevenX", testing::HasSubstr(std::string(text_of(parts.value_or(whole)[0]))));
  }
}

TEST(OutlinedRegionsTest, WrappersBecomeOneLevelWithTheInnermostLine) {
  std::vector<SourceLocation> chain = {{.name = ".omp_outlined.", .line = 4},
                                       {.name = ".omp_outlined._debug__.1", .line = 5},
                                       {.name = "norm", .line = 30}};
  merge_outlined_levels(chain);
  ASSERT_EQ(chain.size(), 2U);
  EXPECT_EQ(chain[0].line, 5U);
  EXPECT_EQ(chain[1].name, "norm");
}

}  // namespace
}  // namespace hotline
