#pragma once

#include <array>
#include <cstdint>
#include <optional>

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
inline constexpr std::optional<unsigned> link_register;  // A call pushes its return address.

inline constexpr std::array<uint8_t, 6> callee_saved = {rbp, rbx, r12, r13, r14, r15};
inline constexpr std::array<uint8_t, 9> scratch = {rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11};

inline uint64_t without_signature(uint64_t return_address) { return return_address; }

}  // namespace hotline::arch
