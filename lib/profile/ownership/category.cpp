#include "profile/ownership/category.h"

#include "profile/ownership/ownership.h"

namespace hotline {

size_t category_of(const Frame& frame) {
  if (has_unknown_owner(frame)) return neutral_category - 2;
  const size_t first_of_owner = frame.mine ? 0 : 3;
  switch (frame.kind) {
    case FrameKind::Interpreted:
      return first_of_owner;
    case FrameKind::Jit:
      return first_of_owner + 1;
    case FrameKind::Native:
      return first_of_owner + 2;
    case FrameKind::Kernel:
      return neutral_category - 1;
    default:
      return neutral_category;
  }
}

}  // namespace hotline
