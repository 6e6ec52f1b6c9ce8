#pragma once

#include <string>
#include <string_view>

#include "code/code_image.h"

namespace hotline {

// A C, C++ or Fortran symbol as its author wrote it: without arguments, ABI tags, symbol versions
// and the compiler's suffixes (.cold, .isra.0). What cannot be decoded is returned as it is.
std::string native_name(std::string_view symbol);

// The same for one level of an inline chain.
std::string native_name(const SourceLocation& location);

// The same for the outermost level, which also has a symbol. In C that is the name that callers
// know: malloc, where debug info has __libc_malloc. In Fortran the symbol may say less.
std::string native_name(std::string_view symbol, const SourceLocation& location);

}  // namespace hotline
