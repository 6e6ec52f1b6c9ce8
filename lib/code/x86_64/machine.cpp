#include "code/machine.h"

#include <elf.h>

#include <Zydis/Zydis.h>

namespace hotline::arch {
namespace {

// Calls `visit(instruction, address of the next)` until the code ends or stops making sense.
template <class Visit>
void for_each_instruction(Bytes code, ImageAddress address, const Visit& visit) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  while (!code.empty() && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(),
                                                                     code.size(), &instruction))) {
    code = code.subspan(instruction.length);
    address += instruction.length;
    visit(instruction, address);
  }
}

}  // namespace

const uint16_t elf_machine = EM_X86_64;
const uint64_t default_plt_stub_size = 16;

std::optional<DataRelocation> data_relocation(uint32_t type) {
  switch (type) {
    case R_X86_64_64:
      return DataRelocation{8, false};
    case R_X86_64_32:
    case R_X86_64_32S:
      return DataRelocation{4, false};
    case R_X86_64_PC64:
      return DataRelocation{8, true};
    case R_X86_64_PC32:
      return DataRelocation{4, true};
    default:
      return std::nullopt;
  }
}

std::optional<ImageAddress> plt_slot(Bytes code, ImageAddress start) {
  std::optional<ImageAddress> slot;
  for_each_instruction(code, start, [&](const ZydisDecodedInstruction& each, ImageAddress next) {
    const bool rip_relative = each.raw.modrm.mod == 0 && each.raw.modrm.rm == 5;
    if (each.mnemonic == ZYDIS_MNEMONIC_JMP && rip_relative) slot = next + each.raw.disp.value;
  });
  return slot;
}

std::vector<ImageAddress> jump_targets(Bytes code, ImageAddress start) {
  std::vector<ImageAddress> targets;
  for_each_instruction(code, start, [&](const ZydisDecodedInstruction& each, ImageAddress next) {
    const bool jumps = each.meta.category == ZYDIS_CATEGORY_COND_BR ||
                       each.meta.category == ZYDIS_CATEGORY_UNCOND_BR;
    if (jumps && each.raw.imm[0].is_relative) targets.push_back(next + each.raw.imm[0].value.s);
  });
  return targets;
}

// Decoding megabytes would be slow, so this looks for the operand, and then at the bytes before it.
std::vector<ImageAddress> references_to(ImageAddress target, Bytes code, ImageAddress start) {
  std::vector<ImageAddress> references;
  for (size_t at = 2; const auto operand = load<int32_t>(code, at); ++at) {
    const auto before = std::to_integer<uint8_t>(code[at - 1]);
    const bool is_call_or_jump = before == 0xe8 || before == 0xe9;
    const bool is_lea = code[at - 2] == std::byte{0x8d} && (before & 0xc7) == 0x05;
    const bool is_mov = (before & 0xf8) == 0xb8;  // Of a constant, in code at a fixed address.
    const ImageAddress relative = start + at + sizeof(int32_t) + *operand;
    if (((is_call_or_jump || is_lea) && relative == target) ||
        (is_mov && ImageAddress(*operand) == target)) {
      references.push_back(start + at - 1);
    }
  }
  return references;
}

UnwindRule rule_on_entry() {
  return {.cfa = {.base = rsp, .offset = 8},
          .return_address = {.base = UnwindRule::Value::from_cfa, .loaded = true, .offset = -8}};
}

}  // namespace hotline::arch
