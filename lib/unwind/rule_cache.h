#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "base/bounded_cache.h"
#include "code/unwind_rule.h"
#include "process/process.h"
#include "unwind/machine_code.h"

namespace hotline {

// An address within a region of a process's code.
struct CodePoint {
  const Process& process;
  const CodeRegion& region;
  Address address;
};

// The bytes of `range`, from the image or else from the process; none if neither has them all.
std::vector<std::byte> read_code(const Process& process, const CodeRegion& region,
                                 AddressRange range);

// Caches the unwind rules of each code address, for all processes together. A returned pointer or
// reference is valid until the next call.
class RuleCache {
 public:
  // Whether the address just after a code point can be a return address, and of what kind.
  enum class Return : uint8_t {
    Unreadable,  // The process has exited, so its code cannot be read.
    Implausible,
    AfterCall,
    SignalTrampoline,
    FunctionStart,  // makecontext() puts such an address at the base of a new stack.
  };

  struct Site {
    std::optional<UnwindRule> cfi;
    Return as_return = Return::Unreadable;
  };

  const Site& site(const CodePoint& point);

  // Rules derived from machine code, or null.
  const UnwindRule* rule_from_entry(const CodePoint& point, bool knows_frame_pointer);
  // In a caller, the point is the last byte of its call.
  const UnwindRule* rule_from_return(const CodePoint& point, bool is_caller);
  // Describes the function that contains the point, if that aligns its stack.
  std::optional<arch::AlignedFrame> aligned_frame(const CodePoint& point);

 private:
  using Key = std::pair<uint64_t, uint64_t>;
  Key key_of(const CodePoint& point);
  Key key_of_last_code_at(const CodePoint& point);

  // About 100 bytes for each site and rule, and 1 KB for each function.
  BoundedCache<Key, Site> sites_{size_t{1} << 15};
  BoundedCache<std::pair<pid_t, Address>, uint64_t> last_hashes_{size_t{1} << 13};
  BoundedCache<std::pair<Key, bool>, std::vector<arch::DerivedRule>> functions_{size_t{1} << 11};
  BoundedCache<std::pair<Key, bool>, std::optional<UnwindRule>> returns_{size_t{1} << 13};
  BoundedCache<Key, std::optional<arch::AlignedFrame>> aligned_frames_{size_t{1} << 11};
};

}  // namespace hotline
