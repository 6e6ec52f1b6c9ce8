#include "runtimes/cpython/late_evidence.h"

#include <algorithm>

#include "runtimes/cpython/python_layout.h"

namespace hotline {

bool LateEvidence::was_running(Address instruction, AddressRange suspended) const {
  if (!instruction || !is_unchanged(suspended)) return false;

  constexpr int longest_instruction = 10 * code_unit_size;  // LOAD_ATTR with its cache.
  const auto is_next = [&](uint64_t word) {
    return Address(word) - instruction <= longest_instruction;
  };
  for (unsigned number = 0; number < arch::register_count; ++number) {
    if (is_next(registers_.get(number).value_or(0))) return true;
  }
  const Address sp = registers_.sp();
  for (Address slot = suspended.end; slot - sp >= sizeof(uint64_t);) {
    slot = slot - sizeof(uint64_t);
    // A copy deep in the callee's frames could be a leftover of another call. Then what lies
    // between is likely to have changed.
    if (is_next(*load<uint64_t>(sampled_, slot - sp))) {
      return slot >= suspended.start || is_unchanged({slot, suspended.start});
    }
  }
  return false;
}

bool LateEvidence::is_unchanged(AddressRange range) const {
  const uint64_t offset = range.start - registers_.sp();
  const Bytes then = slice(sampled_, offset, range.size());
  return !then.empty() && text_of(then) == text_of(slice(later_, offset, range.size()));
}

}  // namespace hotline
