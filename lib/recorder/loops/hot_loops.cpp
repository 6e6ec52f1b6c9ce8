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

class MappedFunction final : public FunctionCode {
 public:
  MappedFunction(const Process& process, const CodeRegion& region, ImageRange range)
      : process_(process), region_(region), range_(range) {}

  std::vector<std::byte> bytes() const override {
    return read_code(process_, region_,
                     {region_.from_image(range_.start), region_.from_image(range_.end)});
  }

  uint64_t line_at(uint32_t offset) const override {
    size_t hash = 0;
    for (const SourceLocation& level : region_.image->locations_at(range_.start + offset)) {
      hash = absl::HashOf(hash, level.file, level.line);
    }
    return hash;
  }

 private:
  const Process& process_;
  const CodeRegion& region_;
  ImageRange range_;
};

}  // namespace

HotLoops::Places HotLoops::places_of(const CallStack& calls, const Stack& stack) {
  Place innermost;
  Place own;
  const StackNode* node = stack.get();
  for (const StackFrame& each : calls.frames | std::views::reverse) {
    const Frame& frame = node->frame->frame;
    node = node->caller.get();
    if (each.call->internal || frame.kind == FrameKind::Kernel) continue;
    const Place place{frame.kind == FrameKind::Interpreted ? Address() : each.pc, &frame};
    if (innermost.frame == nullptr) innermost = place;
    if (frame.mine) own = place;
    if (frame.mine || node->user_frames == 0) break;
  }
  // A library's loop can be shown only beside a line. If it is inlined, that line is the user's.
  const bool shows_library =
      innermost.pc && innermost.pc != own.pc && innermost.frame->shows_line();
  return {own, shows_library ? innermost : Place()};
}

void HotLoops::count(const Process& process, const Registers& sampled, const Places& places,
                     LoopTable& table) {
  for (const auto& [pc, frame] : places) {
    if (pc) count_at(process, sampled, pc, *frame, table);
  }
}

void HotLoops::count_at(const Process& process, const Registers& sampled, Address pc,
                        const Frame& frame, LoopTable& table) {
  if (!FunctionLoops::can_decode()) {
    table.has_unmeasured_code = true;
    return;
  }
  const CodeRegion* region = process.code.find(pc);
  if (region == nullptr || !region->image) return;
  const ImageAddress address = region->to_image(pc);
  const auto& [function, range] = by_address_.get({region->image->id(), address},
                                                  [&] { return site_at(*region->image, address); });
  if (!function) return;
  const MappedFunction code(process, *region, range);
  if (!function->loops) {
    const uint64_t needed =
        std::max(fewest_samples_to_decode, range.size() / bytes_decoded_per_sample);
    if (++function->samples < needed) return;
    function->loops.emplace(code);
  }
  if (function->loops->empty()) return;
  static const Registers in_a_call;
  const Registers& in_loop = sampled.pc() == pc ? sampled : in_a_call;
  if (const LoopMix* mix = function->loops->at(address - range.start, code, in_loop)) {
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
