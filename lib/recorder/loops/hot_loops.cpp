#include "recorder/loops/hot_loops.h"

#include <algorithm>
#include <ranges>

#include "unwind/rule_cache.h"

namespace hotline {
namespace {

// A function is hot after this many samples. A long one needs more, so that decoding never costs
// much for each sample.
constexpr uint64_t fewest_samples_to_decode = 8;
constexpr uint64_t bytes_decoded_per_sample = 256;
// The recorder waits while a function is decoded.
constexpr uint64_t largest_decoded_function = 256 << 10;

FunctionLoops decode_loops_of(const Process& process, const CodeRegion& region, ImageRange range) {
  const auto line_of = [&](uint32_t offset) {
    size_t hash = 0;
    for (const SourceLocation& level : region.image->locations_at(range.start + offset)) {
      hash = absl::HashOf(hash, level.file, level.line);
    }
    return hash;
  };
  return {read_code(process, region, {region.from_image(range.start), region.from_image(range.end)}),
          line_of};
}

}  // namespace

void HotLoops::count(const Process& process, const CallStack& calls, const Stack& stack,
                     LoopTable& table) {
  const StackNode* node = stack.get();
  bool is_innermost = true;
  for (const StackFrame& each : calls.frames | std::views::reverse) {
    const Frame& frame = node->frame->frame;
    node = node->caller.get();
    if (each.call->internal || frame.kind == FrameKind::Kernel) continue;
    // A library's loop can be shown only beside a line.
    const bool is_wanted = frame.mine || (is_innermost && frame.shows_line());
    if (is_wanted && each.pc != Address() && frame.kind != FrameKind::Interpreted) {
      count_at(process, each.pc, frame, table);
    }
    if (frame.mine || node->user_frames == 0) return;
    is_innermost = false;
  }
}

void HotLoops::count_at(const Process& process, Address pc, const Frame& frame, LoopTable& table) {
  if (!FunctionLoops::can_decode()) {
    table.has_unmeasured_code = true;
    return;
  }
  const CodeRegion* region = process.code.find(pc);
  if (region == nullptr || !region->image) return;
  const ImageAddress address = region->to_image(pc);
  const auto& [function, range] = by_address_.get(
      {region->image->id(), address}, [&] { return site_at(*region->image, address); });
  if (!function) return;
  if (!function->loops) {
    const uint64_t needed =
        std::max(fewest_samples_to_decode, range.size() / bytes_decoded_per_sample);
    if (++function->samples < needed) return;
    function->loops = decode_loops_of(process, *region, range);
  }
  if (function->loops->empty()) return;
  if (const LoopMix* mix = function->loops->at(address - range.start)) {
    const LoopTable::Loop loop{*mix, 1};
    table.add(LoopTable::place_of(frame), 1, {&loop, 1});
  } else {
    table.add(LoopTable::place_of(frame), 1, {});
  }
}

HotLoops::Site HotLoops::site_at(CodeImage& image, ImageAddress address) {
  const auto function = image.function_at(address);
  if (!function || !function->range.contains(address) ||
      function->range.size() > largest_decoded_function) {
    return {};
  }
  return {by_start_.get({image.id(), function->range.start},
                        [] { return std::make_shared<SampledFunction>(); }),
          function->range};
}

}  // namespace hotline
