#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "base/bounded_cache.h"
#include "runtimes/cython/generated_c.h"
#include "runtimes/runtime.h"

namespace hotline {

struct CythonLine {
  std::string file;
  uint32_t line = 0;
  uint32_t function_line = 0;
  bool is_cythons_own = false;  // From its memoryviews, its .pxd files or other code that it adds.
};

// Finds the .pyx lines behind the locations of a module's debug info.
class CythonLines {
 public:
  // For a function whose symbol shows that Cython made it. An error says how to get its lines.
  Result<CythonLine> find(const CodeSite& site, const SourceLocation& location);
  // For a function with a C name of its own, as `cdef public` gives. Nothing if it is plain C.
  std::optional<CythonLine> find_if_cython(const CodeSite& site, const SourceLocation& location);

 private:
  struct Source {
    std::string path;
    uint32_t line_count = 0;  // 0 if it was not found.
  };
  using Key = std::pair<uint64_t, std::string>;  // An image, and a file that it names.

  const Result<GeneratedC>& generated_c(const CodeSite& site, const std::string& path);
  CythonLine in_source(const CodeSite& site, const GeneratedC::Origin& origin,
                       const std::string& c_file);

  // An index takes 12 bytes for a statement; a program has some tens of hot modules at most.
  BoundedCache<Key, Result<GeneratedC>> generated_{64};
  BoundedCache<Key, Source> sources_{1024};
};

}  // namespace hotline
