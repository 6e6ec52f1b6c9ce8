#include "profile/frame.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"

namespace hotline {

std::string frame_text(const Frame& frame) {
  std::string text = frame.name;
  if (frame.line != 0 && !frame.file.empty() && !frame.hides_line) {
    text += fmt::format(" ({}:{})", frame.file, frame.line);
  } else if (!frame.module.empty()) {
    text += fmt::format(" ({})", frame.module);
  }
  if (frame.kind == FrameKind::Jit) text += "_[j]";
  if (frame.kind == FrameKind::Kernel) text += "_[k]";
  std::ranges::replace(text, ';', ':');
  return printable(text);
}

}  // namespace hotline
