#include "unwind/rule_cache.h"

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <string_view>

#include "base/text.h"

namespace hotline {
namespace {

// Several times the size of OpenBLAS's largest kernels. The recorder waits during the analysis.
constexpr uint64_t largest_analysed_function = 512 << 10;

// Where to look for a return when the function's extent is not known.
constexpr uint64_t window_behind = 2 << 10;
constexpr uint64_t window_ahead = 16 << 10;

// Three instructions: the two of a signal trampoline, and the one before, where lookups land
// because they subtract one from a return address.
constexpr uint64_t trampoline_reach = 12;

AddressRange around(const CodePoint& point, uint64_t behind, uint64_t ahead) {
  const AddressRange all = point.region.range;
  return {point.address - std::min(behind, point.address - all.start),
          point.address + std::min(ahead, all.end - point.address)};
}

// Code that comes from no file can change without notice, so it is identified by a hash of its
// bytes.
struct Fingerprint {
  uint64_t hash = 0;
  bool is_gone = false;  // Unreadable, or zeros, as pages that were given back to the kernel read.
};

Fingerprint fingerprint_around(const CodePoint& point) {
  std::array<std::byte, 128> bytes{};
  const AddressRange range = around(point, bytes.size() / 2, bytes.size() / 2);
  const size_t size =
      point.process.memory.read_some(range.start, std::span(bytes).first(range.size()));
  const std::string_view code = text_of(std::span(bytes).first(size));
  return {std::hash<std::string_view>()(code),
          code.find_first_not_of('\0') == std::string_view::npos};
}

struct PlacedFunction {
  std::string_view symbol;
  AddressRange range;
};

std::optional<PlacedFunction> function_around(const CodePoint& point) {
  const CodeRegion& region = point.region;
  if (!region.image) return std::nullopt;
  const ImageAddress address = region.to_image(point.address);
  const auto function = region.image->function_at(address);
  if (!function || !function->range.contains(address) ||
      function->range.size() > largest_analysed_function) {
    return std::nullopt;
  }
  return PlacedFunction{
      function->symbol,
      {region.from_image(function->range.start), region.from_image(function->range.end)}};
}

// Where GCC realigns a stack, it says that rbp is saved at the address in rbp, and goes on saying
// so after the epilogue has restored it. The machine code knows better.
bool is_stale(const UnwindRule& rule) {
  return std::ranges::any_of(rule.restores, [&](const UnwindRule::Restore& restore) {
    return restore.value.loaded && restore.value.base == restore.number &&
           rule.cfa.base != restore.number;
  });
}

RuleCache::Return judge_return(const CodePoint& point, const std::optional<UnwindRule>& cfi) {
  using enum RuleCache::Return;
  if (cfi && cfi->kind == UnwindRule::Kind::Signal) return SignalTrampoline;
  const auto code =
      read_code(point.process, point.region, around(point, arch::longest_call - 1, 1));
  if (code.empty()) return Unreadable;
  if (arch::ends_with_call(code)) return AfterCall;
  const Address next = point.address + 1;
  const auto function = function_around({point.process, point.region, next});
  return function && function->range.start == next ? FunctionStart : Implausible;
}

[[gnu::noinline]] RuleCache::Site examine_site(const CodePoint& point) {
  const CodeRegion& region = point.region;
  std::optional<UnwindRule> cfi;
  if (region.image) cfi = region.image->unwind_rule_at(region.to_image(point.address));
  if (cfi && is_stale(*cfi)) cfi.reset();
  if (!cfi && region.image && region.image->module() == "vdso") {
    const AddressRange near = around(point, trampoline_reach, trampoline_reach);
    cfi = arch::rule_in_signal_trampoline(read_code(point.process, region, near),
                                          point.address - near.start);
  }
  return {cfi, judge_return(point, cfi)};
}

}  // namespace

std::vector<std::byte> read_code(const Process& process, const CodeRegion& region,
                                 AddressRange range) {
  if (region.image) {
    const Bytes code =
        region.image->code_in({region.to_image(range.start), region.to_image(range.end)});
    if (!code.empty()) return {code.begin(), code.end()};
  } else if (region.origin == CodeRegion::Origin::File) {
    return {};  // The file has gone, and another may be mapped in its place by now.
  }
  return process.memory.read_bytes(range.start, range.size()).value_or(std::vector<std::byte>());
}

inline RuleCache::Key RuleCache::key_of(const CodePoint& point) {
  const CodeRegion& region = point.region;
  if (!region.image) return key_of_last_code_at(point);
  return {region.image->id(), region.to_image(point.address).value()};
}

// A sample is unwound some time after it was taken, and a JIT may have freed the code by then, as
// V8 does at exit. In that case, use the code that was last seen at this address.
RuleCache::Key RuleCache::key_of_last_code_at(const CodePoint& point) {
  const Fingerprint now = fingerprint_around(point);
  uint64_t& hash = last_hashes_.get({point.process.pid, point.address}, [&] { return now.hash; });
  if (!now.is_gone) hash = now.hash;
  return {hash, point.address.value()};
}

const RuleCache::Site& RuleCache::site(const CodePoint& point) {
  return sites_.get(key_of(point), [&] { return examine_site(point); });
}

const UnwindRule* RuleCache::rule_from_entry(const CodePoint& point, bool knows_frame_pointer) {
  const auto function = function_around(point);
  // A cold part is entered by a jump, with its function's frame on the stack.
  if (!function || contains(function->symbol, ".cold")) return nullptr;
  const AddressRange range = function->range;
  const Key key = key_of({point.process, point.region, range.start});
  const auto& table = functions_.get({key, knows_frame_pointer}, [&] {
    // A frame pointer holds even where a callee pops its own arguments, as V8's do.
    return arch::rules_from_entry(read_code(point.process, point.region, range),
                                  knows_frame_pointer ? arch::frame_pointer : arch::stack_pointer);
  });
  const auto after =
      std::ranges::upper_bound(table, point.address - range.start, {}, &arch::DerivedRule::offset);
  if (after == table.begin() || !std::prev(after)->rule) return nullptr;
  return &*std::prev(after)->rule;
}

const UnwindRule* RuleCache::rule_from_return(const CodePoint& point, bool is_caller) {
  const auto& rule = returns_.get({key_of(point), is_caller}, [&] {
    const auto function = function_around(point);
    const AddressRange range =
        function ? function->range : around(point, window_behind, window_ahead);
    return arch::rule_from_return(read_code(point.process, point.region, range),
                                  point.address - range.start + (is_caller ? 1 : 0), is_caller);
  });
  return rule ? &*rule : nullptr;
}

std::optional<arch::AlignedFrame> RuleCache::aligned_frame(const CodePoint& point) {
  const auto function = function_around(point);
  if (!function) return std::nullopt;
  return aligned_frames_.get(key_of({point.process, point.region, function->range.start}), [&] {
    return arch::aligned_frame_of(read_code(point.process, point.region, function->range));
  });
}

}  // namespace hotline
