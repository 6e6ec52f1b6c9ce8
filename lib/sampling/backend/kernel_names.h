#pragma once

#include <optional>
#include <string>

#include "access/access.h"
#include "base/address.h"
#include "sampling/backend/kernel_symbols.h"

namespace hotline {

// Names the kernel's addresses. The first call reads all of /proc/kallsyms, which takes 60 ms and
// 4 MB, so a back end that has a cheaper way overrides it.
class KernelNames {
 public:
  explicit KernelNames(Access& access) : access_(access) {}
  virtual ~KernelNames() = default;

  virtual std::optional<std::string> name_at(Address address);

 private:
  Access& access_;
  std::optional<KernelSymbols> symbols_;
};

}  // namespace hotline
