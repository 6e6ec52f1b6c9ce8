#pragma once

#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "base/bounded_cache.h"
#include "process/process.h"
#include "runtimes/cpython/late_read/bytecode_pointer.h"
#include "runtimes/cpython/native_outline.h"
#include "runtimes/cpython/objects/python_layout.h"

namespace hotline {

// Tells from a sample's own registers and stack which bytecode instruction a call of the evaluation
// loop was running. One serves all processes.
class SampledInstructions {
 public:
  // Candidates for the instruction's address, of which the first that lies in bytecode is right.
  // Empty if the sample does not show it.
  std::vector<Address> find(const Process& process, const PythonLayout& layout,
                            const NativeOutline::Loop& loop);

 private:
  Address stored_before(Address pc, const Process& process, const PythonLayout& layout);

  BoundedCache<std::pair<pid_t, Address>, Address> last_stored_{size_t{1} << 12};
  // By image, address in it, and whether a call is in progress there.
  BoundedCache<std::tuple<uint64_t, ImageAddress, bool>, std::vector<BytecodePointer>> pointers_{
      size_t{1} << 14};
};

}  // namespace hotline
