#pragma once

#include <array>
#include <cstdint>

#include <Zydis/Zydis.h>

#include "unwind/instruction.h"

namespace hotline::arch {

// The DWARF number of a 64-bit general register.
inline uint8_t dwarf_number(ZydisRegister name) {
  constexpr std::array<uint8_t, 16> numbers = {rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi,
                                               r8,  r9,  r10, r11, r12, r13, r14, r15};
  if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15) return Instruction::no_register;
  return numbers[name - ZYDIS_REGISTER_RAX];
}

}  // namespace hotline::arch
