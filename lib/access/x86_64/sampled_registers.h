#pragma once

#include <asm/perf_regs.h>

#include <array>
#include <cstdint>

#include "base/x86_64/register_numbers.h"

namespace hotline::arch {

// The registers of a perf sample, in its order: all general ones and the program counter.
inline constexpr std::array sampled_registers = {rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, rip,
                                                 r8,  r9,  r10, r11, r12, r13, r14, r15};

// Hardware counters interrupt the kernel even where it has not saved these registers of the user's.
// It then gives -1 for all five.
inline constexpr std::array registers_lost_in_the_kernel = {rbx, r12, r13, r14, r15};

// `sampled_registers` by perf's numbers, which have the flags and the segments between rip and r8.
inline constexpr uint64_t sampled_register_mask =
    ((uint64_t{2} << PERF_REG_X86_IP) - 1) | uint64_t{0xff} << PERF_REG_X86_R8;

}  // namespace hotline::arch
