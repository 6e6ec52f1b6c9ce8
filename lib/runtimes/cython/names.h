#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace hotline {

// Cython makes up to three C functions of one function, and each calls the next.
enum class CythonLayer : uint8_t {
  Wrapper,  // Unpacks Python's arguments.
  Def,
  Cdef,
};

struct CythonFunction {
  enum class Origin : uint8_t {
    Source,      // Someone wrote it in a .pyx file.
    MemoryView,  // Cython's typed memoryviews.
    Support,     // The rest of what Cython adds to every module.
  };

  Origin origin = Origin::Source;
  std::string name;    // Qualified: "Grid.step".
  std::string module;  // "sim.mesh".
};

// Whether Cython made this symbol, as C or as C++.
bool is_cython_symbol(std::string_view symbol);
CythonLayer cython_layer(std::string_view symbol);

// Turns the symbols of one extension module back into their authors' names.
//
// A symbol alone can be ambiguous, because the number before a name is a length for a scope and a
// counter for a def: "4read_file" is read.file or read_file. The strings in the module's file tell.
class CythonNames {
 public:
  // `content` is the file at `path`. If it is empty, naming conventions decide.
  CythonNames(std::string path, std::string_view content);

  std::optional<CythonFunction> decode(std::string_view symbol) const;

 private:
  struct ScopedName;

  CythonFunction decode_scoped(std::string_view kind, std::string_view text) const;
  size_t module_scope_count(const ScopedName& name) const;
  void resolve_counter(ScopedName& name, size_t module_scopes, bool needs_counter) const;
  std::string generator_name(const ScopedName& body) const;

  std::string path_;
  std::string stem_;                                    // The module's name without its package.
  std::set<std::string, std::less<>> traceback_names_;  // "mesh.Grid.step"
  std::set<std::string, std::less<>> wrappers_;         // "3sim_4mesh_4Grid_3step"
};

}  // namespace hotline
