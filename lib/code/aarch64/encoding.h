#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace hotline::arch {

// The 32 bits of an instruction. Masks and fields are those of the Arm Architecture Reference
// Manual's "A64 instruction set encoding".
struct Encoding {
  static constexpr size_t size = 4;

  uint32_t bits = 0;

  constexpr bool is(uint32_t mask, uint32_t value) const { return (bits & mask) == value; }
  constexpr bool bit(unsigned place) const { return field(place, 1) != 0; }
  constexpr int32_t field(unsigned lowest, unsigned width) const {
    return static_cast<int32_t>(bits >> lowest & ((1U << width) - 1));
  }
  constexpr int32_t signed_field(unsigned lowest, unsigned width) const {
    return static_cast<int32_t>(bits << (32 - lowest - width)) >> (32 - width);
  }
  constexpr uint8_t register_at(unsigned lowest) const {
    return static_cast<uint8_t>(field(lowest, 5));
  }

  constexpr bool is_jump() const { return is(0xfc000000, 0x14000000); }
  // BL, or BLR with or without authentication.
  constexpr bool is_call() const {
    return is(0xfc000000, 0x94000000) || is(0xfefff000, 0xd63f0000);
  }

  // From this instruction, if it is a direct jump, conditional or not.
  constexpr std::optional<int32_t> jump_distance() const {
    if (is_jump()) return signed_field(0, 26) * 4;
    if (is(0xff000000, 0x54000000)) return signed_field(5, 19) * 4;  // B.cond
    if (is(0x7e000000, 0x34000000)) return signed_field(5, 19) * 4;  // CBZ, CBNZ
    if (is(0x7e000000, 0x36000000)) return signed_field(5, 14) * 4;  // TBZ, TBNZ
    return std::nullopt;
  }
};

}  // namespace hotline::arch
