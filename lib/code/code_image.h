#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"
#include "base/byte_reader.h"
#include "base/result.h"
#include "code/unwind_rule.h"

namespace hotline {

struct Symbol {
  std::string_view name;
  ImageRange range;
};

struct Function {
  std::string_view symbol;  // Undecoded. Empty when only the extent is known, from CFI.
  // A part that has no symbol of its own, such as a stripped .cold, gives the function that it
  // belongs to. So this need not contain the address that was asked for.
  ImageRange range;
};

// One level of an inline chain, as debug info has it.
struct SourceLocation {
  std::string name;          // DW_AT_name.
  std::string linkage_name;  // Undecoded. May be empty.
  std::string file;          // Absolute where the debug info allows.
  uint32_t line = 0;         // In a caller, the line of the call.
  uint32_t function_line = 0;
  std::string scope;  // What `name` is declared in: "ns::Class", or a Fortran module.
};

// A body of code that is the same wherever it is mapped: an ELF file, the vDSO, a JIT's object or
// one function that a JIT announced. Indices are built on first use, so only one thread may call.
class CodeImage {
 public:
  virtual ~CodeImage() = default;

  // Never the same for two images, so that a cache may outlive the image that it is about.
  uint64_t id() const { return id_; }
  // The file's name without its folder; for JIT code, a word for where it came from.
  const std::string& module() const { return module_; }

  virtual std::optional<Function> function_at(ImageAddress address) = 0;
  // A defined function or variable, local ones included. Builds no index.
  virtual std::optional<Symbol> find_symbol(std::string_view /*name*/) { return std::nullopt; }
  // The same for a variable of a known size. It is much quicker in a large library.
  virtual std::optional<Symbol> find_variable(std::string_view /*name*/, uint64_t /*size*/) {
    return std::nullopt;
  }
  // Outermost first. Empty without debug info.
  virtual std::vector<SourceLocation> locations_at(ImageAddress address) = 0;
  // How to reach the caller from an instruction, if the image says so. Not cached.
  virtual std::optional<UnwindRule> unwind_rule_at(ImageAddress address) = 0;
  // The machine code of `range`; empty if the image does not hold all of it.
  virtual Bytes code_in(ImageRange range) = 0;
  // What was found wrong so far: damage, a mismatched debug file, an unknown codec.
  virtual std::vector<Advice> advice() const { return {}; }

 protected:
  explicit CodeImage(std::string module) : module_(std::move(module)) {}

 private:
  static uint64_t next_id();

  uint64_t id_ = next_id();
  std::string module_;
};

}  // namespace hotline
