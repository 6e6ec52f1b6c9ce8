#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/bounded_cache.h"
#include "runtimes/cpython/late_read/code_slot.h"
#include "runtimes/cpython/native_outline.h"
#include "runtimes/cpython/python_sites.h"

namespace hotline {

// Finds the function and line of a sampled bytecode instruction, even if that function has returned
// by now. One serves one process.
class SampledSites {
 public:
  // `instructions` is the result of SampledInstructions::find(), and `read` the frames that were
  // read after the sample. The result has no `call` if the code object is not known for certain.
  PythonSite site_of(PythonSites& sites, std::span<const Address> instructions,
                     const NativeOutline::Loop& loop, std::span<const PythonFrame> read,
                     Timestamp sampled);

 private:
  // The code objects that an instruction has been found in. Up to 3.10 equal functions share their
  // bytecode, so there can be several.
  struct Owners {
    std::vector<CodeId> codes;
    Timestamp last_failed_search;
    bool was_replaced = false;  // One of them has been freed, and its memory reused.

    void add(CodeId code);
  };
  struct Query;

  Owners& owners_of(Address instruction);
  std::optional<CodeId> owner_among(std::span<const PythonFrame> read, Address instruction,
                                    const Query& query);
  std::optional<CodeId> owner_in_memory(Address instruction, const Query& query);

  BoundedCache<Address, Owners> owners_{4096};
  CodeSlot code_slot_;
};

}  // namespace hotline
