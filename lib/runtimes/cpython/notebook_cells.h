#pragma once

#include <string>
#include <string_view>

#include "runtimes/cpython/objects/object_reader.h"

namespace hotline {

// A Jupyter kernel compiles each cell under the name of a file that it never writes, and keeps the
// text in the module linecache. This reads it from there. Empty for any other path.
//
// `walk` has the address of the interpreter in this process.
std::string notebook_cell_text(const PythonHeap& heap, const InterpreterLayout& walk,
                               std::string_view path);

}  // namespace hotline
