#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/hash/hash.h>

#include "base/bounded_cache.h"
#include "base/mutex.h"
#include "runtimes/call.h"
#include "runtimes/cpython/objects/code_object.h"
#include "sampling/interpreter_stack.h"

namespace hotline {

// One instruction of a Python function.
struct PythonSite {
  SharedCall call;  // Null if the code object was gone before we could read it.
  CodeId code;
  AddressRange instructions;  // All of the function's.
  Timestamp known_since;      // When the code object was first read.
  bool finished = false;      // The frame is returning, or has returned and is not yet overwritten.

  // It is gone, or other code objects have lately had its address, as in a loop of eval() or
  // exec().
  bool is_short_lived = false;

  uint32_t line() const { return call ? call->line : 0; }
  // Equal for all instructions of a function's line.
  size_t line_hash() const { return absl::HashOf(code, line()); }
};

struct PythonFrame {
  PythonSite site;
  Address anchor;   // As in InterpreterFrame.
  Address address;  // Zero unless it was read late.
};

// Names the frames of one process. The drain thread asks first, while the code objects are sure to
// exist, and the recorder's thread then finds the answers waiting.
class PythonSites {
 public:
  PythonSites(PythonHeap heap, std::string working_directory);
  // For a forked child, which starts with all of its parent's code.
  PythonSites(const PythonSites& parent, TargetMemory memory);

  void capture(const InterpreterStack& stack);
  uint32_t line_of(const InterpreterFrame& frame);
  // Outermost first.
  std::vector<PythonFrame> frames_of(const InterpreterStack& stack);
  // Null if its code object is gone.
  SharedCall call_of(const InterpreterFrame& frame);
  // For an instruction that no frame was found at.
  PythonSite site_at(CodeId code, Address instruction);

  const PythonHeap& heap() const { return heap_; }
  // PyCode_Type. Zero until a code object has been read.
  Address code_type() const;

 private:
  // How the code objects at one address have followed each other.
  struct CodeAddress {
    uint64_t identity = 0;  // Of the last one seen.
    Timestamp changed;
    Timestamp short_lived_until;
  };

  const std::shared_ptr<const CodeObject>& code_object(CodeId id,
                                                       std::span<const CopiedBlock> copies = {})
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // `position` is as in InterpreterFrame::instruction.
  PythonSite find(CodeId id, uint64_t position) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  PythonSite locate(CodeId id, uint64_t position) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  SharedCall call_in(const CodeObject& code, uint32_t line) const;

  PythonHeap heap_;
  std::string working_directory_;
  mutable Mutex mutex_;
  Address code_type_ ABSL_GUARDED_BY(mutex_);
  BoundedCache<CodeId, std::shared_ptr<const CodeObject>> codes_ ABSL_GUARDED_BY(mutex_);
  BoundedCache<std::pair<CodeId, uint64_t>, PythonSite> sites_ ABSL_GUARDED_BY(mutex_);
  BoundedCache<Address, CodeAddress> code_addresses_ ABSL_GUARDED_BY(mutex_){4096};
};

// "numpy.linalg" for .../site-packages/numpy/linalg/__init__.py; "fit" for /home/me/fit.py.
std::string python_module_of(std::string_view file);

}  // namespace hotline
