#pragma once

#include <sys/types.h>

#include <cstddef>
#include <span>
#include <utility>

#include "access/target_memory.h"
#include "base/address.h"

namespace hotline {

// Reads several parts of a process's memory in one system call, process_vm_readv(). That needs the
// caller itself to have the right to trace the process. Where it has not, as in a worker of the
// daemon that was handed only a descriptor, each part is read through that descriptor.
class ScatterReader {
 public:
  static constexpr size_t max_parts = 64;

  // `memory` is that of the process `pid`.
  ScatterReader(pid_t pid, TargetMemory memory) : pid_(pid), memory_(std::move(memory)) {}

  // Copies the parts, in order, to consecutive bytes of `buffer`, which must have room for all.
  // Stops at the first unmapped page, and returns how many bytes it copied.
  size_t read(std::span<const AddressRange> parts, std::span<std::byte> buffer);

  // The system call names the process by its id. After an exec(), or if the id was reused, it reads
  // another program's memory. So discard what has been read unless this is true afterwards. See
  // TargetMemory::is_gone() for `mapped`.
  bool is_same_program(Address mapped = {}) const {
    return !uses_system_call_ || !memory_.is_gone(mapped);
  }

 private:
  size_t read_through_descriptor(std::span<const AddressRange> parts,
                                 std::span<std::byte> buffer) const;

  pid_t pid_;
  TargetMemory memory_;
  bool uses_system_call_ = true;
};

}  // namespace hotline
