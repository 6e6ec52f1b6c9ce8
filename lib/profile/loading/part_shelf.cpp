#include "profile/loading/part_shelf.h"

#include <algorithm>

#include "profile/formats/pprof/pprof_writer.h"
#include "profile/formats/reader.h"

namespace hotline {

Result<Profile*> PartShelf::open(const std::string& name) {
  constexpr size_t most_open = 4;
  const auto found = std::ranges::find(open_, name, [](const auto& part) { return part.first; });
  if (found != open_.end()) {
    open_.splice(open_.begin(), open_, found);
    return &found->second;
  }
  if (open_.size() == most_open) {
    packed_[open_.back().first] = to_pprof(open_.back().second);
    open_.pop_back();
  }
  const auto packed = packed_.extract(name);
  auto loaded = parse_profile(packed ? packed.mapped() : "");
  if (!loaded) return loaded.error();
  return &open_.emplace_front(name, std::move(loaded->profile)).second;
}

Result<void> PartShelf::drain(const Visit& visit) {
  for (; !open_.empty(); open_.pop_front())
    visit(open_.front().first, std::move(open_.front().second));
  for (const auto& [name, bytes] : std::exchange(packed_, {})) {
    auto loaded = parse_profile(bytes);
    if (!loaded) return loaded.error();
    visit(name, std::move(loaded->profile));
  }
  return {};
}

}  // namespace hotline
