#pragma once

#include <optional>
#include <string>

#include "access/access.h"
#include "base/address.h"
#include "sampling/bpf/bpf_channel.h"
#include "sampling/perf/kernel_symbols.h"

namespace hotline {

// Names the kernel's addresses. The BPF program asks the kernel for each; without it, we read all
// of /proc/kallsyms for the first, which takes 60 ms and 4 MB.
class KernelNames {
 public:
  // `bpf` may be null.
  KernelNames(Access& access, const BpfChannel* bpf) : access_(access), bpf_(bpf) {}

  std::optional<std::string> name_at(Address address);

 private:
  Access& access_;
  const BpfChannel* const bpf_;
  std::optional<KernelSymbols> symbols_;
};

}  // namespace hotline
