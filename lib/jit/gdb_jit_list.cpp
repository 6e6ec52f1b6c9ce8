#include "jit/gdb_jit_list.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "base/text.h"

namespace hotline {
namespace {

static_assert(sizeof(GdbJitList::Descriptor) == 24 && sizeof(GdbJitList::Entry) == 32);

constexpr uint32_t gdb_interface_version = 1;

// One walk may fail because the target is updating the list. So many in a row mean it is damaged.
constexpr unsigned max_broken_walks = 3;

// A series of changes can leave the descriptor as it was. So a list that seems unchanged is walked
// too, but this many times less often.
constexpr size_t idle_walk_cost_factor = 16;

// malloc() often gives a new entry and its object the addresses of freed ones. The end of an
// object tells them apart: its names and its sections' load addresses are there.
size_t fingerprint_of(const GdbJitList::Entry& entry, const TargetMemory& memory) {
  std::array<std::byte, 4096> buffer;
  const auto tail = std::span(buffer).first(std::min<uint64_t>(buffer.size(), entry.object_size));
  const size_t size = memory.read_some(entry.object + (entry.object_size - tail.size()), tail);
  return StringHash{}(text_of(tail.first(size)));
}

}  // namespace

void GdbJitList::poll(const Poll& poll) {
  const auto descriptor = poll.process.memory.read<Descriptor>(descriptor_address_);
  if (!descriptor || descriptor->version != gdb_interface_version) return;
  if (std::exchange(descriptor_, *descriptor) != *descriptor) needs_whole_walk_ = true;

  // New entries are inserted at the head, so a short walk finds them. Load the oldest first: if one
  // fails, those that are left are still at the head for the next poll.
  const Walk added = walk(poll.process.memory, Extent::NewEntries);
  for (const Link& link : std::views::reverse(added.links)) {
    needs_whole_walk_ = true;
    if (!load_entry(link, poll)) return;
  }
  // Entries can be removed anywhere, and only a whole walk shows that. It is not urgent, because
  // new code at the same address replaces the old anyway.
  const size_t cost = needs_whole_walk_ ? length_ : length_ * idle_walk_cost_factor;
  if (budget_.allows(cost, needs_whole_walk_ && poll.thorough)) reconcile(poll);
}

GdbJitList::Walk GdbJitList::walk(const TargetMemory& memory, Extent extent) const {
  Walk result;
  const Address head = descriptor_.first_entry;
  for (Address address = head; address; address = result.links.back().entry.next) {
    const auto entry = memory.read<Entry>(address);
    if (!entry || result.links.size() == max_entries) return result;
    // With every back link checked, a cycle could only close at the head.
    const bool follows =
        result.links.empty() || (entry->previous == result.links.back().address && address != head);
    if (!follows) return result;
    const Link link{address, *entry};
    if (extent == Extent::NewEntries && has_object(link, memory)) break;
    result.links.push_back(link);
  }
  result.intact = true;
  return result;
}

bool GdbJitList::has_entry(const Link& link) const {
  const auto found = loaded_.find(link.address);
  return found != loaded_.end() && found->second.entry.object == link.entry.object &&
         found->second.entry.object_size == link.entry.object_size;
}

bool GdbJitList::has_object(const Link& link, const TargetMemory& memory) const {
  return has_entry(link) &&
         loaded_.at(link.address).fingerprint == fingerprint_of(link.entry, memory);
}

// False if the entry changed meanwhile, so that the copy may be of freed memory.
bool GdbJitList::load_entry(const Link& link, const Poll& poll) {
  const TargetMemory& memory = poll.process.memory;
  const size_t fingerprint = fingerprint_of(link.entry, memory);
  auto bytes = loader_.copy(memory, link.entry.object, link.entry.object_size);
  auto again = memory.read<Entry>(link.address);
  if (!again) return false;
  again->previous = link.entry.previous;  // It changes whenever a newer entry joins.
  if (*again != link.entry) return false;

  LoadedEntry& loaded = loaded_[link.address];
  loader_.unload(loaded.object, poll);
  loaded = {link.entry, fingerprint, loader_.load(std::move(bytes), poll)};
  return true;
}

void GdbJitList::reconcile(const Poll& poll) {
  const Walk whole = walk(poll.process.memory, Extent::WholeList);
  length_ = whole.links.size();
  broken_walks_ = whole.intact ? 0 : broken_walks_ + 1;
  needs_whole_walk_ = !whole.intact && broken_walks_ < max_broken_walks;

  HashSet<Address> listed;
  for (const Link& link : std::views::reverse(whole.links)) {
    listed.insert(link.address);
    if (!has_entry(link) && !load_entry(link, poll)) needs_whole_walk_ = true;
  }
  // Entries beyond a bad link may still be in use, so keep them.
  if (!whole.intact && loaded_.size() <= max_entries) return;
  absl::erase_if(loaded_, [&](const auto& item) {
    if (listed.contains(item.first)) return false;
    loader_.unload(item.second.object, poll);
    return true;
  });
}

std::unique_ptr<JitSource> GdbJitList::fork() const { return std::make_unique<GdbJitList>(*this); }

std::vector<Advice> GdbJitList::advice() const {
  std::vector<Advice> result = loader_.advice();
  if (broken_walks_ < max_broken_walks) return result;
  result.push_back(
      {.problem = length_ == max_entries
                      ? fmt::format("the GDB JIT list is over the limit of {} entries",
                                    with_commas(max_entries))
                      : fmt::format("the GDB JIT list has a cycle or a bad link after entry {}",
                                    with_commas(length_)),
       .fix = "Code that is listed beyond that point may have no names."});
  return result;
}

}  // namespace hotline
