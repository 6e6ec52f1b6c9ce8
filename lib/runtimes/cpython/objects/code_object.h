#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/address.h"
#include "base/clock.h"
#include "runtimes/cpython/objects/object_reader.h"

namespace hotline {

// A code object, as opposed to the others that have had its address.
struct CodeId {
  Address address;
  uint64_t identity = 0;

  bool operator==(const CodeId&) const = default;

  template <class H>
  friend H AbslHashValue(H hash, CodeId code) {
    return H::combine(std::move(hash), code.address, code.identity);
  }
};

// What we keep of a PyCodeObject.
struct CodeObject {
  std::string name;  // Qualified from 3.11 on.
  std::string file;
  uint32_t first_line = 0;
  std::optional<std::vector<std::byte>> line_table;  // Missing if it is too long.
  AddressRange instructions;
  Address type;  // PyCode_Type, which all of a process's code objects point at.
  Timestamp read_at;
};

inline constexpr size_t max_python_line_table = 256 << 10;  // Some 10,000 lines in one function.
inline constexpr size_t max_searched_bytecode = 64 << 10;   // Some 2,000 lines.

// Nothing if it has been freed, unless `copies` has it from a time when it was in use.
std::optional<CodeObject> read_code_object(const PythonHeap& heap, CodeId id,
                                           std::span<const CopiedBlock> copies);

// Whether something else is at its address now. False if the process has ended.
bool is_replaced(const PythonHeap& heap, CodeId id);

// From 3.11 on, instructions lie within their code object. This is the nearest one before an
// address.
std::optional<CodeId> find_code_before(const PythonHeap& heap, Address code_type, Address address);
// Those of `addresses` at which there is a code object.
std::vector<CodeId> find_code_among(const PythonHeap& heap, Address code_type,
                                    std::span<const Address> addresses);

// Free-threaded builds give each thread a copy of the instructions. This is where the copy of
// `code` that holds `instruction` starts.
std::optional<Address> find_thread_copy(const PythonHeap& heap, Address code, uint64_t size,
                                        Address instruction);

}  // namespace hotline
