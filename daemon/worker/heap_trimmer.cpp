#include "daemon/worker/heap_trimmer.h"

#include <malloc.h>

#include <array>

#include "base/memory_map.h"
#include "base/text.h"
#include "code/mapped_binaries.h"

namespace hotline {

void HeapTrimmer::trim() {
  evict_mapped_binaries();
  ::malloc_trim(0);
  trimmed_bytes_ = resident_bytes();
}

void HeapTrimmer::trim_if_grown() {
  constexpr size_t slack = size_t{4} << 20;
  if (resident_bytes() > trimmed_bytes_ + slack) trim();
}

size_t HeapTrimmer::resident_bytes() const {
  std::array<std::byte, 64> buffer{};
  if (!sizes_ || !read_at(sizes_->get(), FileOffset(0), buffer)) return 0;
  std::string_view pages = text_of(buffer);
  take_until(pages, ' ');
  return parse_integer<size_t>(take_until(pages, ' ')).value_or(0) * page_size();
}

}  // namespace hotline
