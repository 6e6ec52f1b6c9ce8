#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "code/elf_image.h"

// A compiler "outlines" the body of an OpenMP construct into a function of its own. GCC names that
// after the function that the construct is in. Clang calls every task `.omp_task_entry.`, and
// before version 17 every parallel region `.omp_outlined.`.
namespace hotline {

bool is_outlined(const SourceLocation& location);

// Clang wraps a body in several functions. This leaves one level for them, with the innermost line.
void merge_outlined_levels(std::vector<SourceLocation>& locations);

// Names Clang's outlined functions after the function whose code takes their address.
class OutlinedRegions {
 public:
  explicit OutlinedRegions(ElfImage& image) : image_(image) {}

  // "solve.omp_outlined.N" for a region in solve(). Otherwise the function's own symbol.
  std::string_view symbol_for(const Function& function);

 private:
  std::vector<ImageAddress> references_to(ImageAddress start);
  std::optional<std::string> parent_by_line(ImageAddress start,
                                            const std::vector<ImageAddress>& references);
  std::optional<std::string> parent_by_symbol(ImageAddress start,
                                              const std::vector<ImageAddress>& references);
  std::optional<Function> ordinary_function_before(ImageAddress start);

  ElfImage& image_;
  std::map<ImageAddress, std::string> symbols_;  // By start.
  int depth_ = 0;                                // Of symbol_for(), in nested regions.
};

}  // namespace hotline
