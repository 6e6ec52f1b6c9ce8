#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace hotline::arch {

// Registers by their DWARF numbers: x0 to x30, then these two.
inline constexpr unsigned stack_pointer = 31;
inline constexpr unsigned program_counter = 32;

inline constexpr unsigned register_count = program_counter + 1;
inline constexpr unsigned frame_pointer = 29;
inline constexpr std::optional<unsigned> link_register =
    30;  // A call leaves its return address here.

inline constexpr std::array<uint8_t, 11> callee_saved = {29, 19, 20, 21, 22, 23,
                                                         24, 25, 26, 27, 28};
inline constexpr std::array<uint8_t, 20> scratch = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,
                                                    10, 11, 12, 13, 14, 15, 16, 17, 18, 30};

// Pointer authentication signs a return address in its upper bits. The processor knows in which,
// and one without the feature takes XPACLRI for a no-op.
inline uint64_t without_signature(uint64_t return_address) {
  asm("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(return_address) : : "x30");
  return return_address;
}

}  // namespace hotline::arch
