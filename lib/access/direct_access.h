#pragma once

#include "access/access.h"

namespace hotline {

// Opens the file behind an O_PATH descriptor for reading. It refuses all but regular files, as
// opening a device can have side effects.
Result<UniqueFd> open_if_regular(int place);

// Asks the kernel, with the privileges of this process.
class DirectAccess : public Access {
 public:
  Result<ProcessFiles> open_process(pid_t pid) override;
  Result<UniqueFd> open_mapped_file(pid_t pid, AddressRange mapping) override;
  Result<UniqueFd> open_counter(const CounterRequest& request) override;
  Result<UniqueFd> open_cgroup_counter(const CounterRequest& request, int program) override;
  Result<BpfFiles> open_bpf(const BpfRequest& request) override;
  Result<UniqueFd> open_kernel_symbols() override;
};

}  // namespace hotline
