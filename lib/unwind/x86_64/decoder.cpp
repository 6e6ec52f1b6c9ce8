#include <array>
#include <bit>
#include <span>
#include <utility>

#include <Zydis/Zydis.h>

#include "unwind/instruction.h"
#include "unwind/x86_64/dwarf_number.h"

namespace hotline::arch {
namespace {

using Operands = std::span<const ZydisDecodedOperand>;

uint8_t register_in(const ZydisDecodedOperand& operand) {
  if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return Instruction::no_register;
  return dwarf_number(operand.reg.value);
}

// The base register of an operand of the form [base + offset].
uint8_t base_of(const ZydisDecodedOperand& operand) {
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.index != ZYDIS_REGISTER_NONE ||
      operand.mem.segment == ZYDIS_REGISTER_FS || operand.mem.segment == ZYDIS_REGISTER_GS) {
    return Instruction::no_register;
  }
  return dwarf_number(operand.mem.base);
}

Instruction::Flow flow_of(const ZydisDecodedInstruction& decoded) {
  using enum Instruction::Flow;
  switch (decoded.meta.category) {
    case ZYDIS_CATEGORY_CALL:
      return Call;
    case ZYDIS_CATEGORY_RET:
      return decoded.mnemonic == ZYDIS_MNEMONIC_RET ? Return : Unknown;
    case ZYDIS_CATEGORY_COND_BR:
      return Branch;
    case ZYDIS_CATEGORY_UNCOND_BR:
      return decoded.raw.imm[0].is_relative ? Jump : Unknown;
    default:
      return decoded.mnemonic == ZYDIS_MNEMONIC_INT3 || decoded.mnemonic == ZYDIS_MNEMONIC_UD2 ||
                     decoded.mnemonic == ZYDIS_MNEMONIC_HLT
                 ? Unknown
                 : Next;
  }
}

// The instructions that move a whole register's value in a way that can be followed.
std::optional<Instruction> followed_move(ZydisMnemonic mnemonic, const ZydisDecodedOperand& to,
                                         const ZydisDecodedOperand& from) {
  using enum Instruction::Effect;
  const auto make = [](auto effect, uint8_t data, uint8_t base, int64_t offset) {
    return data == Instruction::no_register || base == Instruction::no_register ||
                   !std::in_range<int32_t>(offset)
               ? std::optional<Instruction>()
               : Instruction{.effect = effect,
                             .data = data,
                             .base = base,
                             .offset = static_cast<int32_t>(offset)};
  };
  const uint8_t target = register_in(to);
  const bool from_constant = from.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  if (mnemonic == ZYDIS_MNEMONIC_ADD && from_constant) {
    return make(Copy, target, target, from.imm.value.s);
  }
  if (mnemonic == ZYDIS_MNEMONIC_SUB && from_constant) {
    return make(Copy, target, target, -from.imm.value.s);
  }
  if (mnemonic == ZYDIS_MNEMONIC_LEA) return make(Copy, target, base_of(from), from.mem.disp.value);
  if (mnemonic != ZYDIS_MNEMONIC_MOV) return std::nullopt;
  if (to.type == ZYDIS_OPERAND_TYPE_MEMORY) {
    return make(Store, register_in(from), base_of(to), to.mem.disp.value);
  }
  if (from.type == ZYDIS_OPERAND_TYPE_MEMORY) {
    return make(Load, target, base_of(from), from.mem.disp.value);
  }
  return make(Copy, target, register_in(from), 0);
}

Instruction other_writes(Operands operands) {
  Instruction result;
  for (const ZydisDecodedOperand& operand : operands) {
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
      const uint8_t number = dwarf_number(
          ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value));
      if (number != Instruction::no_register) result.clobbered |= 1U << number;
    } else if (base_of(operand) != Instruction::no_register) {
      result.effect = Instruction::Effect::Store;
      result.base = base_of(operand);
      result.offset = static_cast<int32_t>(operand.mem.disp.value);
    }
  }
  if ((result.clobbered >> rsp & 1) == 0) return result;
  return {.effect = Instruction::Effect::MoveStack, .clobbered = result.clobbered & ~(1U << rsp)};
}

Instruction effect_of(const ZydisDecodedInstruction& decoded, Operands operands) {
  using enum Instruction::Effect;
  const uint8_t first =
      decoded.operand_count_visible > 0 ? register_in(operands[0]) : Instruction::no_register;
  switch (decoded.operand_width == 64 ? decoded.mnemonic : ZYDIS_MNEMONIC_INVALID) {
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_RET:
      return {};
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
      return {
          .effect = Store, .data = first, .base = rsp, .offset = -8, .stepped = rsp, .step = -8};
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
      return {.effect = Load, .data = first, .base = rsp, .stepped = rsp, .step = 8};
    case ZYDIS_MNEMONIC_LEAVE:
      return {.effect = Load, .data = rbp, .base = rbp, .stepped = rsp, .step = 8};
    default:
      break;
  }
  if (decoded.operand_count_visible == 2) {
    if (auto move = followed_move(decoded.mnemonic, operands[0], operands[1])) return *move;
  }
  Instruction result = other_writes(operands);
  if (decoded.mnemonic == ZYDIS_MNEMONIC_ADD || decoded.mnemonic == ZYDIS_MNEMONIC_SUB) {
    result.adjusted = first;
  }
  if (decoded.mnemonic == ZYDIS_MNEMONIC_AND && first == rsp &&
      operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    const auto alignment = static_cast<uint32_t>(-operands[1].imm.value.u);
    if (std::has_single_bit(alignment)) result.alignment = alignment;
  }
  return result;
}

bool is_narrow_load(const ZydisDecodedInstruction& decoded, Operands operands) {
  return decoded.meta.category == ZYDIS_CATEGORY_DATAXFER && decoded.operand_count_visible == 2 &&
         operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY && operands[1].size <= 16;
}

}  // namespace

std::optional<Instruction> decode_instruction(Bytes code) {
  static const ZydisDecoder decoder = [] {
    ZydisDecoder made;
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return made;
  }();
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  if (code.empty() || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(),
                                                           &decoded, operands.data()))) {
    return std::nullopt;
  }
  Instruction result = effect_of(decoded, std::span(operands).first(decoded.operand_count));
  result.length = decoded.length;
  result.flow = flow_of(decoded);
  if (decoded.raw.imm[0].is_relative) {
    result.distance = static_cast<int32_t>(decoded.raw.imm[0].value.s);
  }
  if (decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL) result.clobbered |= 1U << rax;
  if (is_narrow_load(decoded, operands)) {
    result.narrow_load = {base_of(operands[1]), static_cast<int32_t>(operands[1].mem.disp.value)};
  }
  return result;
}

}  // namespace hotline::arch
