#include "code/cfi/frame_table.h"

#include <dlfcn.h>
#include <dwarf.h>

#include <array>
#include <cstdio>
#include <memory>

#include <elfutils/libdw.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "code/announced_image.h"
#include "code/elf/elf_file.h"

namespace hotline {
namespace {

// What libdw says of a register that is saved at an offset from the CFA.
std::optional<UnwindRule::Value> saved_by_libdw(Dwarf_Frame* frame, int number) {
  std::array<Dwarf_Op, 3> memory{};
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  dwarf_frame_register(frame, number, memory.data(), &operations, &count);
  if (count == 0 || operations[count - 1].atom == DW_OP_stack_value) return std::nullopt;
  return UnwindRule::Value{UnwindRule::Value::from_cfa, true,
                           count > 1 ? static_cast<int32_t>(operations[1].number) : 0};
}

void expect_same_rule(const UnwindRule& rule, Dwarf_Frame* frame) {
  Dwarf_Op* cfa = nullptr;
  size_t count = 0;
  ASSERT_EQ(dwarf_frame_cfa(frame, &cfa, &count), 0);
  if (count != 1 || rule.kind == UnwindRule::Kind::Outermost) return;
  EXPECT_EQ(rule.cfa.base, cfa->number);
  EXPECT_EQ(rule.cfa.offset, static_cast<int32_t>(cfa->number2));

  std::array<std::optional<UnwindRule::Value>, arch::register_count> saved;
  for (const auto& [number, value] : rule.restores) saved[number] = value;
  saved[dwarf_frame_info(frame, nullptr, nullptr, nullptr)] = rule.return_address;
  for (unsigned number = 0; number < arch::register_count; ++number) {
    if (saved[number] && !saved[number]->loaded) continue;
    EXPECT_EQ(saved[number], saved_by_libdw(frame, static_cast<int>(number)));
  }
}

class LibcFramesTest : public testing::Test {
 protected:
  static UniqueFd open_libc() {
    Dl_info info{};
    ::dladdr(::dlsym(RTLD_NEXT, "gnu_get_libc_version"), &info);
    return open_at(AT_FDCWD, info.dli_fname).value();
  }

  UniqueFd fd = open_libc();
  ElfFile file = ElfFile::map(fd.get()).value();
  ImageRange text = file.section_named(".text").range();
  FrameTable table = FrameTable::of(file);
};

TEST_F(LibcFramesTest, AgreesWithLibdw) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(fd.get(), ELF_C_READ, nullptr), elf_end);
  const std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> cfi(dwarf_getcfi_elf(elf.get()),
                                                            dwarf_cfi_end);
  size_t compared = 0;
  for (ImageAddress address = text.start; address < text.end && !HasFailure(); address += 13) {
    Dwarf_Frame* frame = nullptr;
    dwarf_cfi_addrframe(cfi.get(), address.value(), &frame);
    const std::unique_ptr<Dwarf_Frame, void (*)(void*)> owner(frame, std::free);
    const auto rule = table.rule_at(address);
    ASSERT_EQ(rule.has_value(), frame != nullptr) << std::hex << address.value();
    if (!rule) continue;
    expect_same_rule(*rule, frame);
    ++compared;
  }
  EXPECT_GT(compared, 50'000);
}

TEST_F(LibcFramesTest, NeedsNoHeader) {
  const Section& eh_frame = file.section_named(".eh_frame");
  FrameTable bare({eh_frame.bytes, eh_frame.range().start});
  for (ImageAddress address = text.start; address < text.end; address += 101) {
    ASSERT_EQ(bare.rule_at(address), table.rule_at(address));
  }
}

TEST_F(LibcFramesTest, ServesAnAnnouncedFunction) {
  const Section& eh_frame = file.section_named(".eh_frame");
  const ImageRange range = table.extent_at_or_before(text.start + 50'000).value();
  const ImageAddress middle = range.start + range.size() / 2;
  const Bytes code = file.bytes_from(range.start).first(range.size());
  AnnouncedImage image("f", range, "jitdump",
                       {.code = {code.begin(), code.end()},
                        .lines = {{middle, 8, 0}, {range.start, 7, 0}, {range.end - 1, 9, 5}},
                        .files = {"f.js"},
                        .eh_frame = {eh_frame.bytes.begin(), eh_frame.bytes.end()},
                        .eh_frame_address = eh_frame.range().start});
  EXPECT_EQ(image.unwind_rule_at(middle).value(), table.rule_at(middle).value());
  EXPECT_EQ(image.function_at(middle).value().symbol, "f");
  EXPECT_FALSE(image.function_at(range.end));
  EXPECT_EQ(image.locations_at(middle - 1).at(0).line, 7);
  EXPECT_EQ(image.locations_at(middle).at(0).line, 8);
  EXPECT_TRUE(image.locations_at(range.end - 1).empty());
  EXPECT_EQ(image.code_in({middle, range.end}).front(), code[middle - range.start]);
  EXPECT_TRUE(image.code_in({middle, range.end + 1}).empty());
}

}  // namespace
}  // namespace hotline
