#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/address.h"
#include "base/byte_reader.h"
#include "code/unwind_rule.h"

// The processor-specific parts of reading an image. They are defined in x86_64/ and aarch64/.
namespace hotline::arch {

extern const uint16_t elf_machine;

struct DataRelocation {
  uint8_t size = 0;
  bool is_relative = false;  // To the place that it fills.
};

// For the relocation types that .eh_frame and DWARF use.
std::optional<DataRelocation> data_relocation(uint32_t type);

// The size of a stub in a PLT whose section does not give one.
extern const uint64_t default_plt_stub_size;

// The GOT slot that the PLT stub in `code` jumps through.
std::optional<ImageAddress> plt_slot(Bytes code, ImageAddress start);

// Where the direct jumps in `code` lead, conditional ones too.
std::vector<ImageAddress> jump_targets(Bytes code, ImageAddress start);

// The instructions in `code` that take the address of the function at `target`, or call it.
std::vector<ImageAddress> references_to(ImageAddress target, Bytes code, ImageAddress start);

// The rule that holds at the first instruction of any function.
UnwindRule rule_on_entry();

}  // namespace hotline::arch
