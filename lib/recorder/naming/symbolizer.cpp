#include "recorder/naming/symbolizer.h"

#include <algorithm>

#include "base/text.h"
#include "code/native_names.h"
#include "profile/frame.h"
#include "profile/known_libraries.h"
#include "runtimes/pools/pool_frames.h"

namespace hotline {
namespace {

std::string name_by_place(std::string_view module, ImageAddress address) {
  return fmt::format("[{}+{:#x}]", module, address.value());
}

// What holds for every level of the site's inline chain.
Call call_in(const CodeSite& site) {
  const bool jit = site.region.origin == CodeRegion::Origin::Jit;
  return {.module = site.region.image->module(),
          .language = jit ? Language::OtherJit : Language::Native,
          .jit = jit,
          .binary = site.region.path,
          .symbol = site.function ? std::string(site.function->symbol) : ""};
}

std::vector<Call> native_calls(const CodeSite& site) {
  std::vector<Call> calls(std::max<size_t>(site.locations.size(), 1), call_in(site));
  for (size_t level = 0; level < site.locations.size(); ++level) {
    const SourceLocation& location = site.locations[level];
    calls[level].name = native_name(location);
    calls[level].file = location.file;
    calls[level].line = location.line;
    calls[level].function_line = location.function_line;
  }

  Call& outermost = calls.front();
  if (!outermost.symbol.empty())
    outermost.name = native_name(
        outermost.symbol, site.locations.empty() ? SourceLocation() : site.locations.front());
  if (outermost.name.empty() && site.function && !outermost.jit) {
    outermost.name = name_by_place(outermost.module, site.function->range.start);
    outermost.named = false;
  }
  for (Call& call : calls) {
    if (!call.name.empty()) continue;
    call.name = markers::unknown;
    call.named = false;
  }
  return calls;
}

}  // namespace

const SharedCall& unclaimed_code() {
  static const auto call = std::make_shared<const Call>(
      Call{.name = std::string(markers::unknown), .module = "anonymous", .named = false});
  return call;
}

SharedCall Symbolizer::share(Call call) {
  call.pool_role = pool_role_of(call);
  // A pool that is linked statically lies in the user's own binary.
  if (call.pool_role == PoolRole::Pool) call.runtime_support = true;
  return by_value_.get(call, [&] { return std::make_shared<const Call>(call); });
}

Symbolizer::Calls Symbolizer::describe(const Process& process, const CodeRegion& region,
                                       ImageAddress address) {
  CodeSite site{process, region, region.image->function_at(address)};
  const auto skips = [&](const auto& runtime) {
    return runtime->skips_debug_info(process, region);
  };
  // Every profile has the C library in it, and its DWARF takes 30 ms and 12 MB to inflate.
  if (keeps_internals_ ||
      (!is_c_library(region.image->module()) && std::ranges::none_of(runtimes_, skips))) {
    site.locations = region.image->locations_at(address);
  }
  if (!site.function || !site.locations.empty()) return describe(site);
  const auto [start, end] = site.function->range;
  return by_function_.get({region.image->id(), start, end}, [&] { return describe(site); });
}

Symbolizer::Calls Symbolizer::describe(const CodeSite& site) {
  std::vector<Call> calls = native_calls(site);
  for (const auto& runtime : runtimes_) runtime->describe(site, calls);

  Calls shared;
  bool has_shown_caller = false;
  for (Call& call : calls) {
    call.inlined = has_shown_caller;
    has_shown_caller = has_shown_caller || !call.internal;
    shared.push_back(share(std::move(call)));
  }
  return shared;
}

std::span<const SharedCall> Symbolizer::user_calls(const Process& process, const CodeRegion* region,
                                                   Address pc) {
  if (region == nullptr || region->origin == CodeRegion::Origin::Anonymous) {
    return {&unclaimed_code(), 1};
  }
  const ImageAddress address = region->to_image(pc);
  if (!region->image) {
    const auto name_by_offset = [&] {
      const std::string module(file_name_of(region->path));
      return share({.name = name_by_place(module, address),
                    .module = module,
                    .named = false,
                    .binary = region->path});
    };
    return {&by_file_offset_.get({region->path, address}, name_by_offset), 1};
  }
  return by_address_.get({region->image->id(), address},
                         [&] { return describe(process, *region, address); });
}

SharedCall Symbolizer::kernel_call(Address pc) {
  return by_kernel_address_.get(pc, [&] {
    const std::optional<std::string> symbol = kernel_function_at_(pc);
    return share({.name = symbol ? native_name(*symbol) : std::string(markers::unknown),
                  .language = Language::Kernel,
                  .named = symbol.has_value()});
  });
}

}  // namespace hotline
