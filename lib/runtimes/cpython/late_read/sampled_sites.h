#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "base/bounded_cache.h"
#include "process/process.h"
#include "runtimes/cpython/late_read/bytecode_pointer.h"
#include "runtimes/cpython/native_outline.h"
#include "runtimes/cpython/python_sites.h"

namespace hotline {

// Tells from a sample's own registers and stack which bytecode instruction a call of the evaluation
// loop was running. One serves all processes.
class BytecodePointers {
 public:
  // The instruction is the first of these that is bytecode. Empty if the sample does not show it.
  std::vector<Address> instructions_of(const Process& process, const PythonLayout& layout,
                                       const NativeOutline::Loop& loop);

 private:
  // By image, address in it, and whether a call is in progress there.
  BoundedCache<std::tuple<uint64_t, ImageAddress, bool>, std::vector<BytecodePointer>> places_{
      size_t{1} << 14};
};

// Names such instructions for one process, even if their frames have returned by now.
class SampledSites {
 public:
  // `read` is the sample's frames as they were read after it. The result has no `call` if the
  // instruction's code object is not known for certain.
  PythonSite site_of(PythonSites& sites, std::span<const Address> instructions,
                     const NativeOutline::Loop& loop, std::span<const PythonFrame> read,
                     Timestamp sampled);

 private:
  // The code objects that an instruction has been found in. Up to 3.10 equal functions share their
  // bytecode, so there can be several.
  struct Owners {
    std::vector<CodeId> codes;
    Timestamp searched_in_vain;
    bool was_replaced = false;  // One of them has been freed, and its memory reused.

    void add(CodeId code);
  };

  Owners& owners_of(Address instruction);
  std::optional<CodeId> owner_of_returned(PythonSites& sites, Address instruction,
                                          const NativeOutline::Loop& loop, Timestamp sampled);
  // These two are for CPython up to 3.10.
  Address running_code(const NativeOutline::Loop& loop, const Owners& owners);
  bool is_in_usual_place(const NativeOutline::Loop& loop, const Owners& owners) const;

  BoundedCache<Address, Owners> owners_{4096};
  std::vector<uint64_t> times_with_code_;  // For each of Loop::words().
};

}  // namespace hotline
