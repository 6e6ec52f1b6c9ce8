#pragma once

#include <asm/perf_regs.h>

#include <array>
#include <cstdint>
#include <ranges>

#include "base/aarch64/register_numbers.h"

namespace hotline::arch {

// The registers of a perf sample, in its order, which is DWARF's.
inline constexpr auto sampled_registers = std::views::iota(0U, register_count);
static_assert(register_count == PERF_REG_ARM64_MAX);

// The kernel saves all of them before it can be interrupted.
inline constexpr std::array<unsigned, 0> registers_lost_in_the_kernel{};

inline constexpr uint64_t sampled_register_mask = (uint64_t{1} << register_count) - 1;

}  // namespace hotline::arch
