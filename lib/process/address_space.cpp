#include "process/address_space.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

namespace hotline {
namespace {

using Regions = AddressSpace::Regions;

// The first region that ends above `address`.
Regions::const_iterator first_reaching(const Regions& regions, Address address) {
  const auto after = regions.upper_bound(address);
  if (after == regions.begin()) return after;
  const auto before = std::prev(after);
  return before->second.range.contains(address) ? before : after;
}

const CodeRegion* find_in(const Regions& regions, Address address) {
  const auto found = first_reaching(regions, address);
  return found != regions.end() && found->first <= address ? &found->second : nullptr;
}

void insert_part(Regions& regions, CodeRegion region, AddressRange part) {
  region.image_start = region.to_image(part.start);
  region.range = part;
  regions.emplace(part.start, std::move(region));
}

void clear_range(Regions& regions, AddressRange range) {
  auto next = first_reaching(regions, range.start);
  while (next != regions.end() && next->first < range.end) {
    const CodeRegion old = std::move(regions.extract(next++).mapped());
    if (old.range.start < range.start) insert_part(regions, old, {old.range.start, range.start});
    if (range.end < old.range.end) insert_part(regions, old, {range.end, old.range.end});
  }
}

}  // namespace

void AddressSpace::add(CodeRegion region) {
  const AddressRange range = region.range;
  if (range.empty()) return;
  // No record tells of an unmapping, but a file's code cannot share memory with a JIT's.
  if (region.origin == CodeRegion::Origin::File && region.image) {
    for (Regions& layer : jit_layers_) clear_range(layer, range);
  }
  const bool is_jit = region.origin == CodeRegion::Origin::Jit;
  Regions& layer = is_jit ? jit_layers_[static_cast<size_t>(region.detail)] : mappings_;
  clear_range(layer, range);
  layer.emplace(range.start, std::move(region));
  if (is_jit) return;
  for (Regions& regions : waiting_ | std::views::values) clear_range(regions, range);
  std::erase_if(waiting_, [](const auto& entry) { return entry.second.empty(); });
}

void AddressSpace::add_from(Timestamp time, CodeRegion region, FileOffset offset) {
  add(region);
  if (time == Timestamp() || region.range.empty()) return;
  CodeRegion& stand_in = mappings_.at(region.range.start);
  stand_in.image = nullptr;
  stand_in.image_start = ImageAddress(offset.value());
  waiting_[time].emplace(stand_in.range.start, std::move(region));
}

void AddressSpace::advance_to(Timestamp time) {
  for (; !waiting_.empty() && waiting_.begin()->first <= time; waiting_.erase(waiting_.begin())) {
    // A later mapping has cut a region and its stand-in alike.
    for (auto& [start, region] : waiting_.begin()->second) mappings_[start] = std::move(region);
  }
}

bool AddressSpace::has_mapping(const CodeRegion& region) const {
  const CodeRegion* old = find_in(mappings_, region.range.start);
  for (const Regions& regions : waiting_ | std::views::values) {
    if (const CodeRegion* stood_in_for = find_in(regions, region.range.start)) old = stood_in_for;
  }
  return old != nullptr && old->range == region.range && old->image == region.image &&
         old->image_start == region.image_start && old->path == region.path;
}

void AddressSpace::remove_jit_code(AddressRange range, const CodeImage& image) {
  for (Regions& layer : jit_layers_) {
    auto next = first_reaching(layer, range.start);
    while (next != layer.end() && next->first < range.end) {
      next = next->second.image.get() == &image ? layer.erase(next) : std::next(next);
    }
  }
}

bool AddressSpace::has_jit_code(AddressRange range) const {
  return std::ranges::any_of(jit_layers_, [&](const Regions& layer) {
    const auto found = first_reaching(layer, range.start);
    return found != layer.end() && found->first < range.end;
  });
}

size_t AddressSpace::jit_region_count() const {
  size_t count = 0;
  for (const Regions& layer : jit_layers_) count += layer.size();
  return count;
}

const CodeRegion* AddressSpace::find(Address address) const {
  const CodeRegion* mapping = find_in(mappings_, address);
  for (const Regions& layer : jit_layers_) {
    const CodeRegion* jit = find_in(layer, address);
    if (jit == nullptr) continue;
    // V8 lists its built-ins in the perf map. The file's own word is better, unless it is stripped.
    const bool file_knows = mapping != nullptr && mapping->image &&
                            mapping->image->function_at(mapping->to_image(address));
    return file_knows ? mapping : jit;
  }
  return mapping;
}

}  // namespace hotline
