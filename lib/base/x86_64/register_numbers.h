#pragma once

namespace hotline::arch {

// Registers by their DWARF numbers (System V ABI for AMD64).
enum RegisterNumber : unsigned {
  rax,
  rdx,
  rcx,
  rbx,
  rsi,
  rdi,
  rbp,
  rsp,
  r8,
  r9,
  r10,
  r11,
  r12,
  r13,
  r14,
  r15,
  rip
};

inline constexpr unsigned register_count = rip + 1;
inline constexpr unsigned program_counter = rip;
inline constexpr unsigned stack_pointer = rsp;
inline constexpr unsigned frame_pointer = rbp;

}  // namespace hotline::arch
