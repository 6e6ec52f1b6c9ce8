#include "code/code_image.h"

#include <atomic>

namespace hotline {

uint64_t CodeImage::next_id() {
  // Relaxed: ids need only differ.
  static std::atomic<uint64_t> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

}  // namespace hotline
