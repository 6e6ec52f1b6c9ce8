#include "process/address_space.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <utility>

namespace hotline {
namespace {

using Regions = AddressSpace::Regions;

Regions::const_iterator first_ending_above(const Regions& regions, Address address) {
  const auto after = regions.upper_bound(address);
  if (after == regions.begin()) return after;
  const auto before = std::prev(after);
  return before->second.range.contains(address) ? before : after;
}

const CodeRegion* find_in(const Regions& regions, Address address) {
  const auto found = first_ending_above(regions, address);
  return found != regions.end() && found->first <= address ? &found->second : nullptr;
}

void insert_part(Regions& regions, CodeRegion region, AddressRange part) {
  region.image_start = region.to_image(part.start);
  region.range = part;
  regions.emplace(part.start, std::move(region));
}

void clear_range(Regions& regions, AddressRange range) {
  auto next = first_ending_above(regions, range.start);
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
  ++version_;
  // The kernel does not report munmap(). But once a file is mapped here, any JIT code is gone.
  if (region.origin == CodeRegion::Origin::File && region.image) {
    for (Regions& layer : jit_layers_) clear_range(layer, range);
  }
  const bool is_jit = region.origin == CodeRegion::Origin::Jit;
  Regions& layer = is_jit ? jit_layers_[static_cast<size_t>(region.detail)] : mappings_;
  clear_range(layer, range);
  layer.emplace(range.start, std::move(region));
  if (is_jit) return;
  for (Regions& regions : pending_images_ | std::views::values) clear_range(regions, range);
  std::erase_if(pending_images_, [](const auto& entry) { return entry.second.empty(); });
}

void AddressSpace::add_from(Timestamp time, CodeRegion region, FileOffset offset) {
  add(region);
  if (time == Timestamp() || region.range.empty()) return;
  CodeRegion& placeholder = mappings_.at(region.range.start);
  placeholder.image = nullptr;
  placeholder.image_start = ImageAddress(offset.value());
  pending_images_[time].emplace(placeholder.range.start, std::move(region));
}

void AddressSpace::advance_to(Timestamp time) {
  for (; !pending_images_.empty() && pending_images_.begin()->first <= time;
       pending_images_.erase(pending_images_.begin())) {
    ++version_;
    // add() trims a pending region and its placeholder alike, so their ranges still match.
    for (auto& [start, region] : pending_images_.begin()->second)
      mappings_[start] = std::move(region);
  }
}

bool AddressSpace::has_mapping(const CodeRegion& region) const {
  const CodeRegion* old = find_in(mappings_, region.range.start);
  for (const Regions& regions : pending_images_ | std::views::values) {
    if (const CodeRegion* pending = find_in(regions, region.range.start)) old = pending;
  }
  return old != nullptr && old->range == region.range && old->image == region.image &&
         old->image_start == region.image_start && old->path == region.path;
}

void AddressSpace::remove_jit_code(AddressRange range, const CodeImage& image) {
  ++version_;
  for (Regions& layer : jit_layers_) {
    auto next = first_ending_above(layer, range.start);
    while (next != layer.end() && next->first < range.end) {
      next = next->second.image.get() == &image ? layer.erase(next) : std::next(next);
    }
  }
}

bool AddressSpace::has_jit_code(AddressRange range) const {
  return std::ranges::any_of(jit_layers_, [&](const Regions& layer) {
    const auto found = first_ending_above(layer, range.start);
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
    // V8 also lists code of its own binary in the perf map. Prefer the file's symbol if it has one.
    const bool file_knows = mapping != nullptr && mapping->image &&
                            mapping->image->function_at(mapping->to_image(address));
    return file_knows ? mapping : jit;
  }
  return mapping;
}

}  // namespace hotline
