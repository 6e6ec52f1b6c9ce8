#include "loops/operation.h"

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include <Zydis/Zydis.h>

#include "base/text.h"
#include "unwind/x86_64/dwarf_number.h"

namespace hotline::loops {
namespace {

using Operands = std::span<const ZydisDecodedOperand>;
using Effect = Operation::Effect;
using Work = Operation::Work;

constexpr uint8_t first_mask_register = 48;

uint8_t number_of(ZydisRegister name) {
  const auto number = [](int first, int index) { return static_cast<uint8_t>(first + index); };
  if (name >= ZYDIS_REGISTER_K1 && name <= ZYDIS_REGISTER_K7) {
    return number(first_mask_register, name - ZYDIS_REGISTER_K0);
  }
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15) {
    return arch::dwarf_number(whole);
  }
  if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31) {
    return number(first_vector_register, whole - ZYDIS_REGISTER_ZMM0);
  }
  return no_register;
}

Operand in_register(uint8_t number) { return {.kind = Operand::Kind::Register, .base = number}; }

// `next` is the offset of the following instruction.
std::optional<Operand> operand_of(const ZydisDecodedOperand& operand, uint32_t next) {
  if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return Operand{.constant = operand.imm.value.u};
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
    const uint8_t number = number_of(operand.reg.value);
    return number != no_register ? std::optional(in_register(number)) : std::nullopt;
  }
  if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) return std::nullopt;
  const ZydisRegister base = operand.mem.base;
  return Operand{.kind = Operand::Kind::Memory,
                 .base = number_of(base),
                 .index = number_of(operand.mem.index),
                 .scale = operand.mem.scale,
                 .constant = static_cast<uint64_t>(operand.mem.disp.value) +
                             (base == ZYDIS_REGISTER_RIP ? next : 0),
                 .bytes = static_cast<uint16_t>(operand.size / 8),
                 // Where rbp is a frame pointer, the locals lie below it.
                 .is_on_stack = operand.mem.index == ZYDIS_REGISTER_NONE &&
                                (base == ZYDIS_REGISTER_RSP ||
                                 (base == ZYDIS_REGISTER_RBP && operand.mem.disp.value < 0))};
}

void add_operands(Operation& operation, const ZydisDecodedInstruction& decoded, Operands operands) {
  constexpr auto keeps_old_value = ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE;
  for (const ZydisDecodedOperand& each : operands) {
    const auto operand = operand_of(each, operation.offset + operation.length);
    if (!operand) continue;
    const bool is_written = (each.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    if (is_written) operation.outputs.push_back(*operand);
    if (!is_written || (each.actions & keeps_old_value) != 0) operation.inputs.push_back(*operand);
  }
  if (const ZydisAccessedFlags* flags = decoded.cpu_flags) {
    if (flags->tested != 0) operation.inputs.push_back(in_register(flags_register));
    if (flags->modified != 0) operation.outputs.push_back(in_register(flags_register));
  }
}

// By the System V ABI. Of the arguments only the first floating-point one is followed, since the
// call does not show how many there are.
void describe_call(Operation& operation) {
  operation.work = Work::Call;
  operation.inputs = {in_register(first_vector_register)};
  for (const ZydisRegister scratch : {ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RDX,
                                      ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_R8,
                                      ZYDIS_REGISTER_R9, ZYDIS_REGISTER_R10, ZYDIS_REGISTER_R11}) {
    operation.outputs.push_back(in_register(number_of(scratch)));
  }
  for (uint8_t number = first_vector_register; number <= flags_register; ++number) {
    operation.outputs.push_back(in_register(number));
  }
}

bool starts_with_one_of(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
}

// These replace the low part of a register. What the rest held before is of no use to scalar code.
void keep_last_input(Operation& operation) {
  std::erase_if(operation.inputs,
                [](const Operand& input) { return input.kind == Operand::Kind::Constant; });
  if (operation.inputs.size() > 1) operation.inputs = {operation.inputs.back()};
}

// `name` has no "v" in front, and no "ps", "sd" or the like at the end. Bitwise operations do not
// count as arithmetic: scalar code uses the vector ones to change a sign.
Work float_work_of(std::string_view name) {
  if (name == "div") return Work::Division;
  if (name == "sqrt") return Work::Root;
  if (name.ends_with("comi") || name == "cmp") return Work::Compare;
  return starts_with_one_of(name, {"add", "sub", "mul", "min", "max", "fm", "fnm", "rcp", "rsqrt",
                                   "round", "rndscale", "hadd", "hsub", "dp"})
             ? Work::Arithmetic
             : Work::Other;
}

uint8_t float_addends_of(std::string_view name) {
  if (name == "add") return 0b11;
  if (name == "sub") return 0b01;
  // The last digit of a fused multiply-add is the operand that is added.
  if (starts_with_one_of(name, {"fmadd", "fnmadd"}) && is_digit(name.back())) {
    return static_cast<uint8_t>(1U << (name.back() - '1'));
  }
  return 0;
}

void describe_vector_unit(Operation& operation, std::string_view name, uint16_t bits) {
  consume_prefix(name, "v");
  if (contains(name, "gather") || contains(name, "scatter")) {
    operation.work = Work::Gather;
  } else if (starts_with_one_of(name, {"mov", "maskmov", "pmaskmov"})) {
    operation.work = Work::Move;
    operation.effect = Effect::Copy;
    keep_last_input(operation);
  } else if (name.starts_with("cvt")) {
    keep_last_input(operation);
  } else if (starts_with_one_of(name, {"padd", "psub", "pmul", "pmadd", "pmin", "pmax", "psad"})) {
    operation.work = Work::Arithmetic;
  } else if (name.size() > 2) {
    if (name[name.size() - 2] == 's') bits = 0;
    name.remove_suffix(2);
    operation.work = float_work_of(name);
    operation.addends = float_addends_of(name);
    if (starts_with_one_of(name, {"sqrt", "rsqrt", "rcp", "round", "rndscale"})) {
      keep_last_input(operation);
    }
  }
  operation.vector_bits = bits;
}

void describe_integer(Operation& operation, ZydisMnemonic mnemonic) {
  std::vector<Operand>& inputs = operation.inputs;
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
      operation.effect = Effect::Copy;
      return;
    case ZYDIS_MNEMONIC_LEA:
      operation.effect = Effect::AddressOf;
      return;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
      inputs.push_back({.constant = mnemonic == ZYDIS_MNEMONIC_INC ? 1 : ~uint64_t{0}});
      [[fallthrough]];
    case ZYDIS_MNEMONIC_ADD:
      operation.effect = Effect::Add;
      [[fallthrough]];
    case ZYDIS_MNEMONIC_ADC:
      operation.addends = 0b11;
      return;
    case ZYDIS_MNEMONIC_SUB:
      operation.effect = Effect::Subtract;
      [[fallthrough]];
    case ZYDIS_MNEMONIC_SBB:
      operation.addends = 0b01;
      return;
    case ZYDIS_MNEMONIC_SHL:
      if (inputs.size() != 2 || inputs[1].kind != Operand::Kind::Constant) return;
      inputs[1].constant = uint64_t{1} << (inputs[1].constant % 64);
      [[fallthrough]];
    case ZYDIS_MNEMONIC_IMUL:
      operation.effect = Effect::Multiply;
      return;
    default:
      return;
  }
}

// The width of the widest vector register that it names, if any.
std::optional<uint16_t> vector_unit_bits(Operands operands) {
  bool uses_unit = false;
  uint16_t bits = 0;
  for (const ZydisDecodedOperand& operand : operands) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    const uint8_t number = number_of(operand.reg.value);
    if (number < first_vector_register || number >= first_mask_register) continue;
    uses_unit = true;
    bits = std::max(bits, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand.reg.value));
  }
  return uses_unit ? std::optional(bits) : std::nullopt;
}

}  // namespace

std::optional<Operation> decode_operation(Bytes function, uint32_t offset) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all;
  const Bytes code = function.subspan(offset);
  if (!ZYAN_SUCCESS(
          ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded, all.data()))) {
    return std::nullopt;
  }
  Operation operation{.offset = offset, .length = decoded.length};
  const std::string_view name = ZydisMnemonicGetString(decoded.mnemonic);
  if (starts_with_one_of(name, {"nop", "prefetch"})) return operation;
  if (decoded.meta.category == ZYDIS_CATEGORY_CALL) {
    describe_call(operation);
    return operation;
  }
  const Operands operands = std::span(all).first(decoded.operand_count);
  add_operands(operation, decoded, operands);
  if (const auto bits = vector_unit_bits(operands)) {
    operation.is_sse = decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    describe_vector_unit(operation, name, *bits);
  } else {
    describe_integer(operation, decoded.mnemonic);
  }
  // The usual ways to clear a register or to fill it with ones only seem to read it.
  std::vector<Operand>& inputs = operation.inputs;
  if (inputs.size() >= 2 && inputs[0] == inputs[1] &&
      (contains(name, "xor") || contains(name, "pcmpeq") || name == "sbb")) {
    inputs.erase(inputs.begin(), inputs.begin() + 2);
    operation.addends = 0;
  }
  return operation;
}

std::optional<uint32_t> cpu_vector_bits() {
  if (__builtin_cpu_supports("avx512f")) return 512;
  return __builtin_cpu_supports("avx") ? 256 : 128;
}

}  // namespace hotline::loops
