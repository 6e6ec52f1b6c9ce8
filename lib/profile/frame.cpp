#include "profile/frame.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"

namespace hotline {
namespace {

constexpr std::string_view jit_suffix = "_[j]";
constexpr std::string_view kernel_suffix = "_[k]";

// The "libm.so.6" of "[libm.so.6+0x1f40]"; empty for any other name.
std::string_view module_within(std::string_view name) {
  if (!consume_prefix(name, "[") || !name.ends_with(']')) return {};
  const size_t offset = name.rfind("+0x");
  return offset == std::string_view::npos ? std::string_view() : name.substr(0, offset);
}

// Removes a final " (PLACE)" and returns the PLACE, which may hold parentheses of its own.
std::string_view take_place(std::string_view& text) {
  if (!text.ends_with(')') || text.ends_with("()")) return {};
  size_t open = text.size() - 1;
  for (size_t depth = 1; depth > 0 && open > 0;) {
    --open;
    if (text[open] == ')') ++depth;
    if (text[open] == '(') --depth;
  }
  if (open < 2 || text[open - 1] != ' ') return {};
  const std::string_view place = text.substr(open + 1, text.size() - open - 2);
  if (place == module_within(text.substr(0, open - 1))) return {};  // Would not be written back.
  text = text.substr(0, open - 1);
  return place;
}

void set_place(Frame& frame, std::string_view place) {
  const size_t colon = place.rfind(':');
  if (colon != std::string_view::npos && colon > 0) {
    const std::string_view digits = place.substr(colon + 1);
    if (!digits.starts_with('0')) frame.line = parse_integer<uint32_t>(digits).value_or(0);
  }
  if (frame.line != 0) {
    frame.file = place.substr(0, colon);
  } else {
    frame.module = place.empty() ? module_within(frame.name) : place;
  }
}

FrameKind kind_without_suffix(const Frame& frame, bool outermost) {
  if (frame.file.ends_with(".py") || frame.file.starts_with("<frozen ") ||
      frame.module.ends_with(".py")) {
    return FrameKind::Interpreted;
  }
  if (!frame.file.empty() || !frame.module.empty()) return FrameKind::Native;
  if (frame.name.starts_with('[') && frame.name.ends_with(']')) return FrameKind::Marker;
  return outermost ? FrameKind::Root : FrameKind::Native;
}

}  // namespace

std::string frame_text(const Frame& frame) {
  std::string text = frame.name;
  if (frame.shows_line()) {
    text += fmt::format(" ({}:{})", frame.file, frame.line);
  } else if (!frame.module.empty() && frame.module != module_within(frame.name)) {
    text += fmt::format(" ({})", frame.module);
  }
  if (frame.kind == FrameKind::Jit) text += jit_suffix;
  if (frame.kind == FrameKind::Kernel) text += kernel_suffix;
  if (text.empty()) text = markers::unknown;
  std::ranges::replace(text, ';', ':');
  return printable(text);
}

Frame parse_frame(std::string_view text, bool outermost) {
  const std::string clean = printable(text);
  std::string_view rest = clean;
  Frame frame;
  if (consume_suffix(rest, jit_suffix)) {
    frame.kind = FrameKind::Jit;
  } else if (consume_suffix(rest, kernel_suffix)) {
    frame.kind = FrameKind::Kernel;
  }
  const std::string_view place = take_place(rest);
  frame.name = rest;
  set_place(frame, place);
  if (frame.kind == FrameKind::Native) frame.kind = kind_without_suffix(frame, outermost);
  return frame;
}

Frame function_of(Frame frame) {
  if (frame.shows_line()) frame.module = frame.file;
  frame.line = 0;
  return frame;
}

}  // namespace hotline
