// Hotline has no decoder for Arm's arithmetic, so profiles say that loops were not measured.

#include "loops/operation.h"

namespace hotline::loops {

std::optional<Operation> decode_operation(Bytes /*function*/, uint32_t /*offset*/) {
  return std::nullopt;
}

std::optional<uint32_t> cpu_vector_bits() { return std::nullopt; }

}  // namespace hotline::loops
