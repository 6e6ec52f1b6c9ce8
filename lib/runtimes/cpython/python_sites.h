#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/bounded_cache.h"
#include "runtimes/call.h"
#include "runtimes/cpython/code_object.h"
#include "sampling/interpreter_stack.h"

namespace hotline {

// One instruction of a Python function.
struct PythonSite {
  SharedCall call;  // Null if the code object was gone before we could read it.
  Address instruction;
  // Up to 3.10, functions with equal bytecode share it, and it takes this to tell them apart.
  Address code;
  bool finished = false;  // The frame is returning, or it has returned and its memory lingers.
};

struct PythonFrame {
  PythonSite site;
  Address anchor;  // As in InterpreterFrame.
};

// Names the frames of one process. The drain thread asks first, while the code objects are sure to
// exist, and the recorder's thread then finds the answers waiting.
class PythonSites {
 public:
  PythonSites(PythonHeap heap, std::string working_directory);
  // For a forked child, which starts with all of its parent's code.
  PythonSites(const PythonSites& parent, TargetMemory memory);

  void capture(const InterpreterStack& stack);
  // Outermost first.
  std::vector<PythonFrame> frames_of(const InterpreterStack& stack);

 private:
  const PythonSite& find(const InterpreterFrame& frame);
  PythonSite locate(const InterpreterFrame& frame);
  SharedCall call_in(const CodeObject& code, uint32_t line) const;

  PythonHeap heap_;
  std::string working_directory_;
  mutable std::mutex mutex_;  // Guards the caches.
  // Both by the code's address and identity, so that a reused address is another key.
  BoundedCache<std::pair<uint64_t, uint64_t>, std::shared_ptr<const CodeObject>> codes_;
  BoundedCache<std::tuple<uint64_t, uint64_t, uint64_t>, PythonSite> sites_;
};

// "numpy.linalg" for .../site-packages/numpy/linalg/__init__.py; "fit" for /home/me/fit.py.
std::string python_module_of(std::string_view file);

}  // namespace hotline
