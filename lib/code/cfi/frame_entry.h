#pragma once

#include <cstdint>
#include <optional>

#include "code/cfi/cfi_reader.h"
#include "code/unwind_rule.h"

namespace hotline {

// An FDE of .eh_frame together with its CIE: how the frame of one function changes as it runs.
struct FrameEntry {
  ImageRange range;
  uint64_t code_alignment = 0;
  int64_t data_alignment = 0;
  uint64_t return_column = 0;
  uint8_t pointer_encoding = 0;
  bool is_signal_frame = false;
  PlacedBytes initial_instructions;
  PlacedBytes instructions;
};

// Runs the entry's instructions up to `address`. libdw could, but only in an ELF file, which a
// jitdump lacks, and a damaged register number makes it allocate gigabytes.
std::optional<UnwindRule> reduce_to_rule(const FrameEntry& entry, ImageAddress address);

}  // namespace hotline
