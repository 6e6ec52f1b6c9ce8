#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/address.h"
#include "base/markers.h"

namespace hotline {

enum class Language : uint8_t { Native, Python, Numba, Cython, Julia, OtherJit, Kernel, Marker };

// What a function is to a thread pool.
enum class PoolRole : uint8_t {
  Work,
  System,  // It starts threads, or a pool calls it to wait.
  Pool,
  Blas,  // Work, unless a thread starts in it: OpenBLAS's pool often has no names.
};

// A function at a line, in terms that hold for every process that runs it.
struct Call {
  std::string name;    // As its author wrote it.
  std::string file;    // In the target's file system, absolute if known; or "<frozen os>".
  std::string module;  // The Python module, or the binary's file name.
  uint32_t line = 0;   // 0 when unknown.
  uint32_t function_line = 0;
  Language language = Language::Native;
  PoolRole pool_role = PoolRole::Work;
  bool jit = false;
  bool named = true;
  bool inlined = false;   // Into the frame that is shown before it.
  bool internal = false;  // Interpreter, wrapper or dispatcher: shown only with --internals.
  std::string binary;     // The path of the file that holds its machine code, if any.
  std::string symbol;     // Undecoded, of the machine code that it is in or is inlined into.
  std::string package;    // For code without a file: the installed package that it comes from.
  bool runtime_support = false;  // Its language's runtime wrote it, as with Cython's helpers.

  bool operator==(const Call&) const = default;

  template <class H>
  friend H AbslHashValue(H hash, const Call& call) {
    return H::combine(std::move(hash), call.name, call.file, call.line, call.symbol);
  }
};

// Caches make each Call once and share it; later stages remember their work by the pointer.
using SharedCall = std::shared_ptr<const Call>;

// A frame that stands for no code, such as "[worker]".
inline SharedCall marker_call(std::string_view name) {
  return std::make_shared<const Call>(
      Call{.name = std::string(name), .language = Language::Marker, .pool_role = PoolRole::System});
}

struct StackFrame {
  SharedCall call;
  // Of the native frame that it is, or is inlined into. Zero for other frames.
  Address pc;
  AddressRange stack;
};

// Why a stack has a marker in place of frames, and what the user can do about it.
struct MarkerCause {
  std::string_view marker;
  std::string_view cause;
  std::string_view fix;
};

// One sample in source terms.
struct CallStack {
  std::vector<StackFrame> frames;  // Outermost first.
  bool truncated = false;          // Its outer end is missing.
  // Of the first marker that a runtime has put among the frames.
  const MarkerCause* marker_cause = nullptr;
  // Set by an interpreter's runtime if its frames are certain and wait for a native call, or sleep.
  // They follow from their read, and from the stack from this address up.
  Address suspended_from;
  // For an event loop that sleeps: the frames of each task that it waits for, outermost first. They
  // continue `frames`, and the tasks share the sample's time.
  std::vector<std::vector<SharedCall>> awaiting_tasks;
};

}  // namespace hotline
