#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "base/bounded_cache.h"
#include "runtimes/call.h"
#include "runtimes/cpython/code_object.h"

namespace hotline {

// One instruction of a Python function.
struct PythonSite {
  SharedCall call;  // Null if the code object was gone before we could read it.
  Address instruction;
  bool finished = false;  // The frame is returning, or it has returned and its memory lingers.
};

// Names the frames of one process. A copy serves a forked child.
class PythonSites {
 public:
  PythonSites(PythonHeap heap, std::string working_directory);

  const PythonLayout& layout() const { return heap_.layout; }
  void move_to(TargetMemory memory) { heap_.memory = std::move(memory); }

  // The reference holds until the next call.
  const PythonSite& find(const InterpreterFrame& frame);

 private:
  PythonSite locate(const InterpreterFrame& frame);
  SharedCall call_in(const CodeObject& code, uint32_t line) const;

  PythonHeap heap_;
  std::string working_directory_;
  // Both by the code's address and identity, so that a reused address is another key.
  BoundedCache<std::pair<uint64_t, uint64_t>, std::shared_ptr<const CodeObject>> codes_;
  BoundedCache<std::tuple<uint64_t, uint64_t, uint64_t>, PythonSite> sites_;
};

// "numpy.linalg" for .../site-packages/numpy/linalg/__init__.py; "fit" for /home/me/fit.py.
std::string python_module_of(std::string_view file);

}  // namespace hotline
