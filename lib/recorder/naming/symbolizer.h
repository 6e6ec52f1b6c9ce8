#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "base/bounded_cache.h"
#include "runtimes/runtime.h"

namespace hotline {

using Runtimes = std::vector<std::unique_ptr<Runtime>>;

// Names addresses. Each distinct address of an image is resolved once, for all processes.
class Symbolizer {
 public:
  using KernelNamer = std::function<std::optional<std::string>(Address)>;

  Symbolizer(KernelNamer kernel_function_at, Runtimes& runtimes, bool keeps_internals)
      : kernel_function_at_(std::move(kernel_function_at)),
        runtimes_(runtimes),
        keeps_internals_(keeps_internals) {}

  // The inline chain at `pc`, outermost first and never empty. It holds until the next call.
  std::span<const SharedCall> user_calls(const Process& process, const CodeRegion* region,
                                         Address pc);
  SharedCall kernel_call(Address pc);

 private:
  using Calls = std::vector<SharedCall>;
  // Ten seconds of importing a large Python stack meet about 10,000 addresses.
  static constexpr size_t cached_addresses = size_t{1} << 15;
  static constexpr size_t cached_functions = size_t{1} << 12;

  Calls describe(const Process& process, const CodeRegion& region, ImageAddress address);
  Calls describe(const CodeSite& site);
  SharedCall share(Call call);

  KernelNamer kernel_function_at_;
  Runtimes& runtimes_;
  bool keeps_internals_;
  BoundedCache<std::pair<uint64_t, ImageAddress>, Calls> by_address_{cached_addresses};
  // Without debug info, all of a function's addresses have the same name.
  BoundedCache<std::tuple<uint64_t, ImageAddress, ImageAddress>, Calls> by_function_{
      cached_functions};
  BoundedCache<Address, SharedCall> by_kernel_address_{cached_addresses};
  BoundedCache<std::pair<std::string, ImageAddress>, SharedCall> by_file_offset_{cached_functions};
  // Many addresses lie on one line, and share its Call.
  BoundedCache<Call, SharedCall> by_value_{cached_addresses};
};

// Stands for code in anonymous memory that no JIT has claimed, or outside known code.
const SharedCall& unclaimed_code();

}  // namespace hotline
