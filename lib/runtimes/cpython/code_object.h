#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "access/target_memory.h"
#include "base/address.h"
#include "runtimes/cpython/python_layout.h"

namespace hotline {

// One CPython in a process's memory.
struct PythonHeap {
  TargetMemory memory;
  PythonLayout layout;
};

// What we keep of a PyCodeObject.
struct CodeObject {
  std::string name;  // Qualified from 3.11 on.
  std::string file;
  uint32_t first_line = 0;
  std::optional<std::vector<std::byte>> line_table;  // Missing if it is too long.
  AddressRange instructions;
};

inline constexpr size_t max_python_name = 4096;             // Characters; as long as a path can be.
inline constexpr size_t max_python_line_table = 256 << 10;  // Some 10,000 lines in one function.

// Nothing if the code object that `frame` ran has been freed since.
std::optional<CodeObject> read_code_object(const PythonHeap& heap, const InterpreterFrame& frame);

// Free-threaded builds give each thread a copy of the instructions. This is where the copy of
// `code` that holds `instruction` starts.
std::optional<Address> find_thread_copy(const PythonHeap& heap, Address code, uint64_t size,
                                        Address instruction);

}  // namespace hotline
