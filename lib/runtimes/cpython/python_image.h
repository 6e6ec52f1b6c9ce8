#pragma once

#include <optional>
#include <string_view>

#include "code/code_image.h"
#include "runtimes/cpython/objects/python_layout.h"
#include "runtimes/cpython/overheads/collector.h"

namespace hotline {

// An executable or a library that holds CPython.
struct PythonImage {
  PythonLayout layout;
  ImageAddress runtime;  // _PyRuntime.
  std::optional<PythonCollector> collector;
};

// Nothing if `image` holds no CPython, and an error if it holds one that we cannot read.
Result<std::optional<PythonImage>> find_python_in(CodeImage& image);

// python3.12 or libpython3.12.so.1.0, as opposed to a program that has CPython linked into it.
bool is_python_binary(std::string_view module);

// The function that runs bytecode, or a part that the compiler split from it.
inline bool is_evaluation_loop(std::string_view symbol) {
  return symbol.starts_with("_PyEval_EvalFrameDefault");
}

// In a build with --with-tail-call-interp, the loop calls a function for an opcode, and that jumps
// to the next one's.
inline bool is_opcode_function(std::string_view symbol) {
  return symbol.starts_with("_TAIL_CALL_");
}

}  // namespace hotline
