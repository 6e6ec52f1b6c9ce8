#include "code/aarch64/encoding.h"
#include "unwind/instruction.h"

namespace hotline::arch {
namespace {

using Effect = Instruction::Effect;

// Where the fields that name registers begin.
constexpr unsigned rd = 0;  // In a load or store, the data.
constexpr unsigned rn = 5;  // In a load or store, the base.
constexpr unsigned rt2 = 10;
constexpr unsigned rm = 16;

// In most fields, the stack pointer's number stands for a register that is always zero.
uint8_t general_at(Encoding code, unsigned field) {
  const uint8_t number = code.register_at(field);
  return number == stack_pointer ? Instruction::no_register : number;
}

uint32_t bit_of(uint8_t number) { return number == Instruction::no_register ? 0 : 1U << number; }

Instruction overwriting(uint8_t number) {
  if (number == stack_pointer) return {.effect = Effect::MoveStack};
  return {.clobbered = bit_of(number)};
}

Instruction decode_arithmetic_on_constant(Encoding code) {
  if (code.is(0xbf800000, 0x91000000)) {  // ADD, SUB of 64 bits
    const int32_t amount = code.field(10, 12) << (code.bit(22) ? 12 : 0);
    return {.effect = Effect::Copy,
            .data = code.register_at(rd),
            .base = code.register_at(rn),
            .offset = code.bit(30) ? -amount : amount};
  }
  const bool is_and_or = code.is(0x1f800000, 0x12000000) && code.field(29, 2) != 3;  // Not ANDS.
  const bool can_write_sp = is_and_or || code.is(0x3f000000, 0x11000000);
  return overwriting(can_write_sp ? code.register_at(rd) : general_at(code, rd));
}

Instruction decode_arithmetic_on_registers(Encoding code) {
  if (code.is(0xffe0ffe0, 0xaa0003e0)) {  // MOV
    return {.effect = Effect::Copy, .data = general_at(code, rd), .base = general_at(code, rm)};
  }
  if (code.is(0x1fe00000, 0x1a400000)) return {};             // CCMP, CCMN
  const bool can_write_sp = code.is(0x3fe00000, 0x0b200000);  // ADD, SUB with an extension
  return overwriting(can_write_sp ? code.register_at(rd) : general_at(code, rd));
}

Instruction decode_branch_or_system(Encoding code) {
  using enum Instruction::Flow;
  if (code.is(0xfc000000, 0x94000000)) {  // BL
    return {.flow = Call, .distance = code.signed_field(0, 26) * 4 - 4};
  }
  if (code.is_call()) return {.flow = Call};
  if (const auto distance = code.jump_distance()) {
    return {.flow = code.is_jump() ? Jump : Branch, .distance = *distance - 4};
  }
  if (code.bits == 0xd65f03c0 || code.is(0xfffffbff, 0xd65f0bff)) {  // RET, RETAA, RETAB
    return {.flow = Return};
  }
  if (code.is(0xffe0001f, 0xd4000001)) return overwriting(0);                     // SVC
  if (code.is(0xffe00000, 0xd5200000)) return overwriting(general_at(code, rd));  // MRS
  // Barriers and hints, among which are those that sign x30 and check it.
  if (code.is(0xff000000, 0xd5000000)) return {};
  return {.flow = Unknown};
}

// A load or store at a constant distance from a register.
struct Transfer {
  bool is_load = false;
  bool is_pair = false;
  bool is_whole = false;  // Of general registers, and all their 64 bits.
  int32_t offset = 0;
  int32_t indexing = 0;  // 1: the base moves after the access; 3: before it; otherwise it stays.
};

Instruction describe_transfer(Encoding code, Transfer transfer) {
  const bool is_vector = code.bit(26);
  const uint8_t first = general_at(code, rd);
  const uint8_t second = transfer.is_pair ? general_at(code, rt2) : Instruction::no_register;
  Instruction result{.effect = transfer.is_load ? Effect::Load : Effect::Store,
                     .base = code.register_at(rn),
                     .offset = transfer.indexing == 1 ? 0 : transfer.offset};
  if (transfer.is_whole && !is_vector) {
    result.data = first;
    if (transfer.is_pair) result.second = second;
  } else if (transfer.is_load && !is_vector) {
    result.clobbered = bit_of(first) | bit_of(second);
    const bool is_narrow = !transfer.is_pair && code.field(30, 2) <= 1;
    if (is_narrow) result.narrow_load = {result.base, result.offset};
  }
  if (transfer.indexing % 2 == 1) {
    result.stepped = result.base;
    result.step = transfer.offset;
  }
  return result;
}

Instruction decode_load_or_store(Encoding code) {
  const bool is_vector = code.bit(26);
  const int32_t size = code.field(30, 2);
  if (code.is(0x3a000000, 0x28000000)) {  // LDP, STP
    const int32_t unit = 4 << (is_vector ? size : size / 2);
    return describe_transfer(code, {.is_load = code.bit(22),
                                    .is_pair = true,
                                    .is_whole = size == 2,
                                    .offset = code.signed_field(15, 7) * unit,
                                    .indexing = code.field(23, 2)});
  }
  if (code.is(0xfec00000, 0xf8800000) && !code.is(0xff200c00, 0xf8200000)) return {};  // PRFM
  Transfer single{.is_load = code.bit(22) || (!is_vector && code.bit(23)), .is_whole = size == 3};
  if (code.is(0x3b000000, 0x39000000)) {  // LDR, STR with a scaled offset
    single.offset = code.field(10, 12) << (is_vector && code.bit(23) ? 4 : size);
    return describe_transfer(code, single);
  }
  if (code.is(0x3b200000, 0x38000000)) {  // The same with an offset in bytes
    single.offset = code.signed_field(12, 9);
    single.indexing = code.field(10, 2);
    return describe_transfer(code, single);
  }
  if (code.is(0xbe800000, 0x0c800000)) return overwriting(code.register_at(rn));  // LD1, ST1, ...
  const bool is_indexed_store = code.is(0x3be00c00, 0x38200800);
  if (is_vector || is_indexed_store) return {};
  if (!code.is(0x3f000000, 0x08000000)) return overwriting(general_at(code, rd));
  // Exclusive and ordered accesses. The fields that they do not use name the zero register.
  return {.clobbered = bit_of(general_at(code, rd)) | bit_of(general_at(code, rt2)) |
                       bit_of(general_at(code, rm))};
}

// Of floating point, Neon and SVE, only a few instructions write a general register.
Instruction decode_vector(Encoding code) {
  if (code.is(0xffa0f800, 0x04205000)) return overwriting(code.register_at(rd));  // ADDVL, ADDPL
  const int32_t conversion = code.field(16, 3);
  const bool from_integer = conversion == 2 || conversion == 3 || conversion == 7;
  const bool converts = code.is(0x7f20fc00, 0x1e200000) || code.is(0x7f200000, 0x1e000000);
  const bool writes = (converts && !from_integer) ||      // FCVTZS, FMOV, ...
                      code.is(0xbfe0ec00, 0x0e002c00) ||  // SMOV, UMOV
                      code.is(0xfffff800, 0x04bf5000) ||  // RDVL
                      code.is(0xff20e000, 0x0420e000) ||  // CNTD, INCD, ...
                      code.is(0xff20e000, 0x25208000) ||  // CNTP, INCP, ...
                      code.is(0xff2ee000, 0x0520a000);    // LASTA, CLASTA, ...
  return writes ? overwriting(general_at(code, rd)) : Instruction{};
}

Instruction decode_by_group(Encoding code) {
  if (code.is(0x1c000000, 0x10000000)) return decode_arithmetic_on_constant(code);
  if (code.is(0x1c000000, 0x14000000)) return decode_branch_or_system(code);
  if (code.is(0x0a000000, 0x08000000)) return decode_load_or_store(code);
  if (code.is(0x0e000000, 0x0a000000)) return decode_arithmetic_on_registers(code);
  if (code.is(0x9e000000, 0)) return {.flow = Instruction::Flow::Unknown};  // UDF
  return decode_vector(code);
}

}  // namespace

std::optional<Instruction> decode_instruction(Bytes code) {
  const auto encoding = load<Encoding>(code, 0);
  if (!encoding) return std::nullopt;
  Instruction result = decode_by_group(*encoding);
  result.length = Encoding::size;
  return result;
}

}  // namespace hotline::arch
