#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "access/target_memory.h"
#include "base/address.h"
#include "process/host.h"
#include "runtimes/cpython/objects/python_layout.h"
#include "sampling/interpreter/interpreter_memory.h"

namespace hotline {

// One CPython in a process's memory.
struct PythonHeap {
  TargetMemory memory;
  PythonLayout layout;
  const Host* host = &Host::local();
};

inline constexpr size_t max_python_name = 4096;  // Characters; as long as a path can be.

// Reads the fields of Python objects. A field that cannot be read is zero, so a chain of pointers
// needs checking only at its end. Each page is copied once, so use one reader for one moment.
class ObjectReader {
 public:
  // With `copies`, it reads those in place of the live process.
  explicit ObjectReader(const PythonHeap& heap, std::span<const CopiedBlock> copies = {})
      : heap_(heap), memory_(heap.memory), copies_(copies) {}

  const PythonHeap& heap() const { return heap_; }
  const PythonLayout& layout() const { return heap_.layout; }
  InterpreterMemory& memory() { return memory_; }
  bool reads_copies() const { return !copies_.empty(); }

  // The caller bounds `size`.
  std::optional<std::vector<std::byte>> bytes(Address address, size_t size) const;

  template <class Number>
  Number field(Address object, int64_t offset) {
    const Address address = object + static_cast<uint64_t>(offset);
    if (copies_.empty()) {
      return static_cast<Number>(interpreter_load(&memory_, address.value(), sizeof(Number)));
    }
    const auto copied = bytes(address, sizeof(Number));
    return copied ? *load<Number>(*copied, 0) : 0;
  }
  uint64_t word(Address object, int64_t offset) { return field<uint64_t>(object, offset); }
  Address pointer(Address object, int64_t offset) { return Address(word(object, offset)); }
  // What a frame's variable or stack entry refers to. From 3.14 on its low bits are flags.
  Address reference(Address frame, int64_t offset) { return Address(word(frame, offset) & ~3UL); }

  // The field after the object's header, or for an `index` above zero one of those that follow it.
  Address member(Address object, int index = 0) {
    return pointer(object, layout().object_size + index * int64_t{sizeof(Address)});
  }

  Address type_of(Address object) { return pointer(object, layout().object_type); }
  // Such as "code" or "_asyncio.Task". Empty if there is no object.
  std::string type_name_of(Address object);
  // The text of a str in UTF-8, cut at max_python_name characters.
  std::optional<std::string> string(Address object);

 private:
  const PythonHeap& heap_;
  InterpreterMemory memory_;
  std::span<const CopiedBlock> copies_;
};

}  // namespace hotline
