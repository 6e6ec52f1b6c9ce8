#include "jit/jit_object.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "code/elf_image.h"

namespace hotline {

Result<void> ObjectLoader::reserve(uint64_t size) {
  if (size > max_object_size) {
    return failure("its {} bytes are over the limit of {} MiB", with_commas(size),
                   max_object_size >> 20);
  }
  if (total_size_ + size > max_total_size) {
    return failure("the objects together are over the limit of {} MiB", max_total_size >> 20);
  }
  if (wasted_size_ + size > max_wasted_size) {
    return failure("the objects without code are over the limit of {} MiB", max_wasted_size >> 20);
  }
  wasted_size_ += size;
  return {};
}

Result<std::vector<std::byte>> ObjectLoader::copy(const TargetMemory& memory, Address address,
                                                  uint64_t size) {
  if (const auto fits = reserve(size); !fits) return fits.error();
  auto bytes = memory.read_bytes(address, size);
  if (!bytes) return failure("its memory cannot be read");
  return *std::move(bytes);
}

JitObject ObjectLoader::load(Result<std::vector<std::byte>> bytes, const Poll& poll) {
  if (!bytes) return skip(bytes.error());
  const size_t size = bytes->size();
  const auto image = ElfImage::from_bytes(*std::move(bytes), "jit");
  if (!image) return skip(image.error());

  JitObject object{.size = size};
  for (const ImageRange range : (*image)->code_ranges()) {
    // A section that was never loaded keeps the address 0.
    if (!range.start || range.empty()) continue;
    object.regions.push_back(jit_region(*image, range, CodeRegion::Detail::Object));
    poll.announce(object.regions.back(), poll.likely);
  }
  if (object.regions.empty()) return {};
  total_size_ += size;
  wasted_size_ -= std::min(wasted_size_, 2 * size);  // It may have come compressed.
  return object;
}

void ObjectLoader::unload(const JitObject& object, const Poll& poll) {
  // We do not know when the code was freed, so assume the latest time. If new code took its address
  // before that, the new code's announcement replaces it anyway.
  for (const CodeRegion& region : object.regions) poll.withdraw(region, poll.now);
  total_size_ -= object.size;
}

JitObject ObjectLoader::skip(const Error& error) {
  if (skipped_++ == 0) first_cause_ = error.cause;
  return {};
}

std::vector<Advice> ObjectLoader::advice() const {
  if (skipped_ == 0) return {};
  return {{.problem = fmt::format("skipped {} of the objects in {} (the first: {})",
                                  with_commas(skipped_), origin_, first_cause_),
           .fix = "Their code has no names; the rest is not affected."}};
}

}  // namespace hotline
