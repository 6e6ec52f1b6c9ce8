#pragma once

#include <cstdint>
#include <optional>

#include "base/byte_reader.h"

namespace hotline {

// The line of the instruction `offset` bytes into a code object of CPython 3.`minor_version`.
// Nothing for an instruction that the compiler added, or one that the table does not reach.
std::optional<uint32_t> python_line_at(int minor_version, Bytes table, uint32_t first_line,
                                       uint64_t offset);

}  // namespace hotline
