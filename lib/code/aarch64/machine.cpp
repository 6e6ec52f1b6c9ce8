#include "code/machine.h"

#include <elf.h>

#include <array>

#include "code/aarch64/encoding.h"

namespace hotline::arch {

const uint16_t elf_machine = EM_AARCH64;
const uint64_t default_plt_stub_size = 16;

std::optional<DataRelocation> data_relocation(uint32_t type) {
  switch (type) {
    case R_AARCH64_ABS64:
      return DataRelocation{8, false};
    case R_AARCH64_ABS32:
      return DataRelocation{4, false};
    case R_AARCH64_PREL64:
      return DataRelocation{8, true};
    case R_AARCH64_PREL32:
      return DataRelocation{4, true};
    default:
      return std::nullopt;
  }
}

// adrp x16, PAGE; ldr x17, [x16, OFFSET]; add x16, x16, OFFSET; br x17
std::optional<ImageAddress> plt_slot(Bytes code, ImageAddress start) {
  const auto stub = load<std::array<Encoding, 4>>(code, 0);
  if (!stub) return std::nullopt;
  const auto [adrp, ldr, add, br] = *stub;
  if (!adrp.is(0x9f00001f, 0x90000010) || !ldr.is(0xffc003ff, 0xf9400211) ||
      br.bits != 0xd61f0220) {
    return std::nullopt;
  }
  constexpr int64_t adrp_unit = 4096;  // Whatever the kernel's page size.
  const int64_t pages = int64_t{adrp.signed_field(5, 19)} * 4 + adrp.field(29, 2);
  return start - start.value() % adrp_unit + pages * adrp_unit +
         ldr.field(10, 12) * sizeof(uint64_t);
}

std::vector<ImageAddress> jump_targets(Bytes code, ImageAddress start) {
  std::vector<ImageAddress> targets;
  for (size_t offset = 0; const auto each = load<Encoding>(code, offset);
       offset += Encoding::size) {
    if (const auto distance = each->jump_distance()) targets.push_back(start + offset + *distance);
  }
  return targets;
}

UnwindRule rule_on_entry() {
  return {.cfa = {.base = stack_pointer}, .return_address = {.base = *link_register}};
}

}  // namespace hotline::arch
