#include "code/elf_image.h"

#include <dwarf.h>
#include <elf.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <cstring>
#include <map>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "base/file.h"
#include "code/dwarf/decompress.h"
#include "code/dwarf/line_budget.h"
#include "code/elf/elf_file.h"
#include "code/machine.h"
#include "code/native_names.h"
#include "tests/unit/support/scratch_directory.h"

namespace hotline {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr std::string_view solve_symbol = "_ZNK7physics4GridIdE5solveEd";
constexpr std::string_view relax_chain =
    "physics::Grid<double>::solve:26 physics::Grid<double>::solve::{lambda}::operator():23 "
    "physics::Grid<double>::sweep:18 physics::relax:10";

std::vector<std::byte> file_bytes(const std::string& path) {
  const std::string content = read_file(path).value();
  return {bytes_of(content).begin(), bytes_of(content).end()};
}

std::shared_ptr<ElfImage> open_image(const std::string& path) {
  return ElfImage::open(open_at(AT_FDCWD, path).value(), path, nullptr).value();
}

// The sample's object as a JIT would publish it: with addresses, but not relocated.
std::vector<std::byte> loaded_object(bool load_eh_frame) {
  std::vector<std::byte> bytes = file_bytes(SAMPLE_OBJECT);
  const auto header = load<Elf64_Ehdr>(bytes).value();
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const size_t offset = header.e_shoff + i * sizeof(Elf64_Shdr);
    auto section = load<Elf64_Shdr>(bytes, offset).value();
    if ((section.sh_flags & (load_eh_frame ? SHF_ALLOC : SHF_EXECINSTR)) == 0) continue;
    section.sh_addr = 0x7f00'0000'0000 + i * 0x10000;
    std::memcpy(&bytes[offset], &section, sizeof section);
  }
  return bytes;
}

std::set<std::string> inline_chains(ElfImage& image, ImageRange range) {
  std::set<std::string> chains;
  for (ImageAddress address = range.start; address < range.end; address += 1) {
    std::string chain;
    for (const SourceLocation& location : image.locations_at(address)) {
      chain +=
          fmt::format("{}{}:{}", chain.empty() ? "" : " ", native_name(location), location.line);
    }
    chains.insert(chain);
  }
  return chains;
}

void expect_sample_is_understood(ElfImage& image) {
  const ImageRange range = image.find_symbol(solve_symbol).value().range;
  EXPECT_EQ(image.function_at(range.end - 1).value().symbol, solve_symbol);
  EXPECT_NE(image.function_at(range.end).value_or(Function{}).symbol, solve_symbol);
  EXPECT_THAT(inline_chains(image, range), Contains(relax_chain));
  EXPECT_THAT(image.locations_at(range.start).at(0).file, testing::EndsWith("/inlined.cpp"));
  EXPECT_EQ(image.locations_at(range.start).at(0).function_line, 21);
  EXPECT_EQ(image.unwind_rule_at(range.start), arch::rule_on_entry());
  EXPECT_EQ(image.code_in(range).size(), range.size());
  EXPECT_THAT(image.advice(), testing::IsEmpty());
}

TEST(ElfImageTest, ReadsAProgram) { expect_sample_is_understood(*open_image(SAMPLE_PROGRAM)); }

TEST(ElfImageTest, RelocatesAJitObject) {
  for (const bool load_eh_frame : {true, false}) {
    const auto image = ElfImage::from_bytes(loaded_object(load_eh_frame), "jit").value();
    expect_sample_is_understood(*image);
    EXPECT_THAT(image->code_ranges(), Contains(image->find_symbol(solve_symbol).value().range));
  }
}

TEST(ElfImageTest, FindsOnlyWholeNamesOfDefinedSymbols) {
  const auto image = open_image(SAMPLE_PROGRAM);
  EXPECT_TRUE(image->find_symbol("main"));
  for (const auto* name : {"ain", "mai", "", "clock_gettime"})
    EXPECT_FALSE(image->find_symbol(name));
}

TEST(ElfImageTest, FindsAVariableByItsNameAndSize) {
  // AddressSanitizer would add a red zone to its size, but leaves named sections alone.
  [[gnu::used, gnu::section("to_find")]] static std::array<char, 24> variable __asm__(
      "variable_to_find");
  const auto image = open_image("/proc/self/exe");
  EXPECT_EQ(image->find_variable("variable_to_find", sizeof variable).value().range,
            image->find_symbol("variable_to_find").value().range);
  EXPECT_FALSE(image->find_variable("variable_to_find", sizeof variable - 1));
  EXPECT_FALSE(image->find_variable("variable_to", sizeof variable));
  EXPECT_FALSE(image->find_variable("main", image->find_symbol("main").value().range.size()));
}

std::set<std::string> function_names(ElfImage& image) {
  std::set<std::string> names;
  for (const ImageRange range : image.code_ranges()) {
    for (ImageAddress address = range.start; address < range.end; address += 4) {
      names.emplace(image.function_at(address).value_or(Function{}).symbol);
    }
  }
  return names;
}

TEST(ElfImageTest, NamesPltStubs) {
  EXPECT_THAT(function_names(*open_image(SAMPLE_PROGRAM)), Contains("clock_gettime@plt"));
}

TEST(ElfImageTest, GivesUpOnRelocationTablesThatOverlap) {
  constexpr uint16_t tables = 60'000;
  std::vector<std::byte> bytes = file_bytes(SAMPLE_PROGRAM);
  auto header = load<Elf64_Ehdr>(bytes).value();
  ASSERT_EQ(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr), bytes.size());
  header.e_shnum += tables;
  std::memcpy(bytes.data(), &header, sizeof header);
  const Elf64_Shdr table{.sh_type = SHT_RELA,
                         .sh_flags = SHF_ALLOC,
                         .sh_offset = bytes.size(),
                         .sh_size = tables * sizeof(Elf64_Shdr)};
  const Bytes table_bytes = std::as_bytes(std::span(&table, 1));
  for (int i = 0; i < tables; ++i)
    bytes.insert(bytes.end(), table_bytes.begin(), table_bytes.end());

  const auto names = function_names(*ElfImage::from_bytes(std::move(bytes), "damaged").value());
  EXPECT_THAT(names, Contains("main"));
  EXPECT_THAT(names, testing::Not(Contains("clock_gettime@plt")));
}

TEST(ElfImageTest, NamesWhatTheVdsoJumpsTo) {
  const auto* start = reinterpret_cast<const std::byte*>(::getauxval(AT_SYSINFO_EHDR));
  const auto header = load<Elf64_Ehdr>({start, sizeof(Elf64_Ehdr)}).value();
  const size_t size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
  const auto vdso = ElfImage::from_bytes({start, start + size}, "vdso").value();

  const ImageRange entry = vdso->find_symbol("__vdso_clock_gettime").value().range;
  EXPECT_EQ(vdso->function_at(entry.start).value().symbol, "clock_gettime");
  for (const ImageAddress target : arch::jump_targets(vdso->code_in(entry), entry.start)) {
    EXPECT_EQ(vdso->function_at(target).value().symbol, "clock_gettime");
  }
}

TEST(ElfImageTest, RefusesWhatIsNotElf) {
  const ScratchDirectory folder;
  std::string foreign = read_file(SAMPLE_PROGRAM).value();
  const std::string cut = foreign.substr(0, 100);
  foreign[EI_CLASS] = ELFCLASS32;
  for (const auto& [content, cause] :
       std::map<std::string, std::string>{{"", "empty"},
                                          {std::string(100, 'x'), "not an ELF file"},
                                          {cut, "cut off"},
                                          {foreign, "another kind of machine"}}) {
    const std::string path = folder.write("bad", content);
    const auto image = ElfImage::open(open_at(AT_FDCWD, path).value(), path, nullptr);
    ASSERT_FALSE(image);
    EXPECT_THAT(image.error().cause, testing::AllOf(HasSubstr(path), HasSubstr(cause)));
  }
}

TEST(ElfImageTest, SurvivesTruncationInPlace) {
  const ScratchDirectory folder;
  const std::string content = read_file(SAMPLE_PROGRAM).value();
  for (const size_t size : {size_t{0}, size_t{5000}, content.size() - 100}) {
    const std::string path = folder.write("program", content);
    const auto image = open_image(path);
    expect_sample_is_understood(*image);
    const ImageRange range = image->find_symbol(solve_symbol).value().range;
    const Bytes code = image->code_in(range);

    std::filesystem::resize_file(path, size);
    EXPECT_FALSE(image->function_at(range.start));
    EXPECT_TRUE(image->locations_at(range.start).empty());
    EXPECT_THAT(image->advice().at(0).problem, HasSubstr("overwritten while in use"));
    if (size == 0) {
      EXPECT_THAT(code, testing::Each(std::byte{0}));
    }
  }
}

TEST(ElfImageDeathTest, PassesOnABusErrorElsewhere) {
  const auto image = open_image(SAMPLE_PROGRAM);
  const UniqueFd empty(::memfd_create("empty", 0));
  const MemoryMap map = MemoryMap::create(empty.get(), 1, PROT_READ, MAP_SHARED).value();
  EXPECT_DEATH(std::exit(std::to_integer<int>(map.bytes()[0])), "");
}

TEST(ElfImageTest, SurvivesDamage) {
  std::mt19937 random(4);
  size_t answers = 0;
  for (const auto& intact : {file_bytes(SAMPLE_PROGRAM), loaded_object(true)}) {
    const auto range = ElfImage::from_bytes(intact, "").value()->find_symbol(solve_symbol)->range;
    for (int round = 0; round < 3000; ++round) {
      std::vector<std::byte> bytes = intact;
      for (int i = 0; i < 12; ++i)
        bytes[random() % bytes.size()] = static_cast<std::byte>(random());
      const auto image = ElfImage::from_bytes(std::move(bytes), "damaged").value_or(nullptr);
      for (ImageAddress at = range.start; image && at < range.end; at += 16) {
        answers += image->function_at(at) && image->unwind_rule_at(at) ? 1 : 0;
        answers += image->locations_at(at).size() + image->code_in({at, range.end}).size() / 64;
      }
    }
  }
  EXPECT_GT(answers, 10'000);
}

std::string sample_line_table() {
  const ElfFile file = ElfFile::adopt(file_bytes(SAMPLE_PROGRAM)).value();
  return std::string(text_of(file.section_named(".debug_line").bytes));
}

std::vector<std::byte> sample_with(const std::map<std::string_view, std::string>& sections) {
  std::vector<std::byte> bytes = file_bytes(SAMPLE_PROGRAM);
  const ElfFile file = ElfFile::adopt(bytes).value();
  for (const auto& [name, content] : sections) {
    const Section& section = file.section_named(name);
    Elf64_Shdr header = section.header;
    header.sh_offset = bytes.size();
    header.sh_size = content.size();
    const size_t index = &section - file.sections().data();
    std::memcpy(&bytes[file.header().e_shoff + index * sizeof header], &header, sizeof header);
    bytes.resize(bytes.size() + content.size());
    std::memcpy(&bytes[header.sh_offset], content.data(), content.size());
  }
  return bytes;
}

TEST(LineBudgetTest, LeavesNamesButNoLinesPastTheSizeOfATable) {
  const auto with_table_of = [](uint32_t size) {
    std::string table = sample_line_table();
    table.resize(sizeof size + size, DW_LNS_negate_stmt);
    std::memcpy(table.data(), &size, sizeof size);
    return ElfImage::from_bytes(sample_with({{".debug_line", table}}), "padded").value();
  };
  expect_sample_is_understood(*with_table_of(16 << 20));

  const auto image = with_table_of((16 << 20) + 1);
  const auto location = image->locations_at(image->find_symbol(solve_symbol)->range.start).at(0);
  EXPECT_EQ(location.name, "solve");
  EXPECT_EQ(location.line, 0);
  EXPECT_THAT(image->advice().at(0).problem, HasSubstr("limit of 16 MiB"));
}

TEST(LineBudgetTest, AdmitsNoFurtherTableOnceItsRowsAreSpent) {
  const std::string table = sample_line_table();
  const std::string abbreviation = {
      1, DW_TAG_compile_unit, 0, DW_AT_stmt_list, DW_FORM_sec_offset, 0, 0, 0};
  std::string units;  // Each has a header, and a DIE that only says where its table is.
  for (const uint32_t offset : {0U, static_cast<uint32_t>(table.size())}) {
    units += {12, 0, 0, 0, 4, 0, 0, 0, 0, 0, 8, 1};
    units += text_of(std::as_bytes(std::span(&offset, 1)));
  }
  const ElfFile file = ElfFile::adopt(sample_with({{".debug_line", table + table},
                                                   {".debug_abbrev", abbreviation},
                                                   {".debug_info", units}}))
                           .value();
  const auto dwarf = DwarfHandle::open(file).value();
  const auto admits = [&](LineBudget& budget, size_t index) {
    Dwarf_Die unit;
    return budget.admits(*dwarf_offdie(dwarf->get(), index * units.size() / 2 + 11, &unit));
  };

  LineBudget ample(*dwarf);
  EXPECT_TRUE(admits(ample, 0) && admits(ample, 1));
  LineBudget small(*dwarf, 5);
  EXPECT_TRUE(admits(small, 0));
  EXPECT_FALSE(admits(small, 1));
  EXPECT_TRUE(admits(small, 0) && small.has_refused());
}

TEST(DecompressTest, RefusesASectionPastTheLimit) {
  const Elf64_Chdr header{.ch_type = ELFCOMPRESS_ZLIB, .ch_size = (uint64_t{512} << 20) + 1};
  const Section section{
      ".debug_info", {.sh_flags = SHF_COMPRESSED}, std::as_bytes(std::span(&header, 1))};
  EXPECT_THAT(decompress(section).error().cause, HasSubstr("limit of 512 MiB"));
}

}  // namespace
}  // namespace hotline
