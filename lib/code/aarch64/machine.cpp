#include "code/machine.h"

#include <elf.h>

#include <array>
#include <utility>

#include "code/aarch64/encoding.h"

namespace hotline::arch {
namespace {

constexpr int64_t adrp_unit = 4096;  // Whatever the kernel's page size.

// Of ADR in bytes, and of ADRP in pages.
int64_t distance_in(Encoding adr) {
  return int64_t{adr.signed_field(5, 19)} * 4 + adr.field(29, 2);
}

ImageAddress page_in(Encoding adrp, ImageAddress place) {
  return place - place.value() % adrp_unit + distance_in(adrp) * adrp_unit;
}

}  // namespace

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
  return page_in(adrp, start) + ldr.field(10, 12) * sizeof(uint64_t);
}

std::vector<ImageAddress> jump_targets(Bytes code, ImageAddress start) {
  std::vector<ImageAddress> targets;
  for (size_t offset = 0; const auto each = load<Encoding>(code, offset);
       offset += Encoding::size) {
    if (const auto distance = each->jump_distance()) targets.push_back(start + offset + *distance);
  }
  return targets;
}

std::vector<ImageAddress> references_to(ImageAddress target, Bytes code, ImageAddress start) {
  std::vector<ImageAddress> references;
  std::array<ImageAddress, 32> pages;  // What ADRP last put into each register.
  for (size_t offset = 0; const auto each = load<Encoding>(code, offset);
       offset += Encoding::size) {
    const ImageAddress place = start + offset;
    std::optional<ImageAddress> referred;
    if (each->is(0x9f000000, 0x90000000)) {  // ADRP
      pages[each->register_at(0)] = page_in(*each, place);
    } else if (each->is(0xffc00000, 0x91000000)) {  // ADD of a constant
      referred = std::exchange(pages[each->register_at(5)], {}) + each->field(10, 12);
    } else if (each->is(0x9f000000, 0x10000000)) {  // ADR
      referred = place + distance_in(*each);
    } else if (each->is(0x7c000000, 0x14000000)) {  // B, BL
      referred = place + int64_t{each->signed_field(0, 26)} * 4;
    }
    if (referred == target) references.push_back(place);
  }
  return references;
}

UnwindRule rule_on_entry() {
  return {.cfa = {.base = stack_pointer}, .return_address = {.base = *link_register}};
}

}  // namespace hotline::arch
