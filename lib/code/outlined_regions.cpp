#include "code/outlined_regions.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "code/machine.h"

namespace hotline {
namespace {

// Only its own object file can refer to an outlined function, and linkers keep a file's code close
// together.
constexpr uint64_t furthest_reference = 2 << 20;
// Bounds the references to a region. There is one for each place that its parent was inlined into.
constexpr size_t most_references = 16;
constexpr int deepest_nesting = 4;
constexpr int most_regions_in_a_row = 64;
constexpr uint64_t widest_padding = 64;

bool is_nameless_region(std::string_view symbol) {
  return symbol.starts_with(".omp_") || symbol.starts_with(".omp.");
}

bool is_region(std::string_view symbol) {
  return is_nameless_region(symbol) || contains(symbol, ".omp_outlined");
}

}  // namespace

bool is_outlined(const SourceLocation& location) {
  return is_region(location.name) || is_region(location.linkage_name);
}

void merge_outlined_levels(std::vector<SourceLocation>& locations) {
  for (auto level = std::ssize(locations) - 1; level > 0; --level) {
    if (!is_outlined(locations[level])) continue;
    locations[level - 1].file = std::move(locations[level].file);
    locations[level - 1].line = locations[level].line;
    locations.erase(locations.begin() + level);
  }
}

std::string_view OutlinedRegions::symbol_for(const Function& function) {
  if (!is_nameless_region(function.symbol) || depth_ == deepest_nesting) return function.symbol;
  const ImageAddress start = function.range.start;
  // The search asks the image about functions, and so can come back to this one.
  const auto [known, is_new] = symbols_.try_emplace(start, function.symbol);
  if (!is_new) return known->second;

  ++depth_;
  const std::vector<ImageAddress> references = references_to(start);
  auto parent = parent_by_line(start, references);
  if (!parent) parent = parent_by_symbol(start, references);
  --depth_;
  // The number tells one function's regions apart.
  if (parent && !parent->empty() && !is_nameless_region(*parent)) {
    known->second = fmt::format("{}.omp_outlined.{}", *parent, start.value());
  }
  return known->second;
}

std::vector<ImageAddress> OutlinedRegions::references_to(ImageAddress start) {
  const std::vector<ImageRange> sections = image_.code_ranges();
  const auto section =
      std::ranges::find_if(sections, [&](ImageRange each) { return each.contains(start); });
  if (section == sections.end()) return {};
  const ImageRange near{start - std::min(start - section->start, furthest_reference),
                        start + std::min(section->end - start, furthest_reference)};
  std::vector<ImageAddress> references =
      arch::references_to(start, image_.code_in(near), near.start);
  references.resize(std::min(references.size(), most_references));
  return references;
}

// Debug info knows the parent even where that has been inlined. The optimiser may have moved a
// reference out of it, so only one on the line of the construct counts.
std::optional<std::string> OutlinedRegions::parent_by_line(
    ImageAddress start, const std::vector<ImageAddress>& references) {
  const std::vector<SourceLocation> region = image_.locations_at(start);
  if (region.empty()) return std::nullopt;
  for (const ImageAddress reference : references) {
    const std::vector<SourceLocation> chain = image_.locations_at(reference);
    if (chain.empty()) continue;
    const SourceLocation& parent = chain.back();
    if (parent.line == region[0].function_line && parent.file == region[0].file) {
      return parent.linkage_name.empty() ? parent.name : parent.linkage_name;
    }
  }
  return std::nullopt;
}

// Several functions refer to a region if its parent was inlined into them. The parent itself is the
// one that Clang has put the region after.
std::optional<std::string> OutlinedRegions::parent_by_symbol(
    ImageAddress start, const std::vector<ImageAddress>& references) {
  std::set<std::string> referrers;
  for (const ImageAddress reference : references) {
    const auto function = image_.function_at(reference);
    if (function && function->range.start != start) referrers.emplace(function->symbol);
  }
  if (referrers.size() == 1) return *referrers.begin();
  const auto before = ordinary_function_before(start);
  if (!before || !referrers.contains(std::string(before->symbol))) return std::nullopt;
  return std::string(before->symbol);
}

std::optional<Function> OutlinedRegions::ordinary_function_before(ImageAddress start) {
  for (int skipped = 0; skipped < most_regions_in_a_row; ++skipped) {
    std::optional<Function> before;
    for (uint64_t back = 1; !before && back <= widest_padding; ++back) {
      before = image_.function_at(start - back);
    }
    if (!before || !is_region(before->symbol)) return before;
    start = before->range.start;
  }
  return std::nullopt;
}

}  // namespace hotline
