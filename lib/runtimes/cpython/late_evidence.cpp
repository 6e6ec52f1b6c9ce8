#include "runtimes/cpython/late_evidence.h"

namespace hotline {

bool LateEvidence::was_running(const PythonSite& site, AddressRange suspended) const {
  constexpr int longest_instruction = 10 * code_unit_size;  // LOAD_ATTR with its cache.
  const AddressRange up_to_next{site.instruction, site.instruction + longest_instruction + 1};
  return site.instruction && is_unchanged(suspended) && holds_pointer_into(up_to_next, suspended) &&
         (!site.code || holds_pointer_into({site.code, site.code + 1}, suspended));
}

bool LateEvidence::holds_pointer_into(AddressRange target, AddressRange suspended) const {
  for (unsigned number = 0; number < arch::register_count; ++number) {
    if (target.contains(Address(registers_.get(number).value_or(0)))) return true;
  }
  const Address sp = registers_.sp();
  for (Address slot = suspended.end; slot - sp >= sizeof(uint64_t);) {
    slot = slot - sizeof(uint64_t);
    // A copy deep in the callee's frames could be a leftover of another call. Then what lies
    // between is likely to have changed.
    if (target.contains(*load<Address>(sampled_, slot - sp))) {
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
