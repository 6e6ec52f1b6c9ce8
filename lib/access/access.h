#pragma once

#include <sys/types.h>

#include "access/bpf_request.h"
#include "access/counter_request.h"
#include "base/address.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace hotline {

// The descriptors for looking into one process. They keep referring to that process even if its PID
// is reused. `memory` refers to the program that it ran when they were opened.
struct ProcessFiles {
  UniqueFd stat;             // /proc/PID/stat, which shows when the process has ended.
  UniqueFd proc;             // Its directory in /proc.
  UniqueFd memory;           // /proc/PID/mem, read-only.
  UniqueFd root;             // Its root directory.
  UniqueFd mount_namespace;  // Holding it keeps a container's files reachable after it has ended.
  // Why `memory` is missing, if it is: native stacks of files still work without it.
  Error memory_refusal;
};

// Everything that needs privilege, handed out as descriptors. The command line asks the kernel
// directly, the daemon's workers ask their supervisor, and tests use a fake. Any thread may call.
class Access {
 public:
  virtual ~Access() = default;

  // The error names the true cause: no such process, a zombie, a thread's id, another user's.
  virtual Result<ProcessFiles> open_process(pid_t pid) = 0;

  // Opens an entry of the process's folder in /proc, for a caller that the kernel does not let open
  // it itself: "maps" or "environ", or an O_PATH descriptor of where "exe" or "cwd" leads.
  virtual Result<UniqueFd> open_process_entry(pid_t /*pid*/, const std::string& name) {
    return failure("cannot open {}", name).caused_by(EACCES);
  }

  // The file behind one of the process's mappings, even if it has been deleted or replaced since.
  virtual Result<UniqueFd> open_mapped_file(pid_t pid, AddressRange mapping) = 0;

  // A perf event, not yet enabled. Errors carry the errno.
  virtual Result<UniqueFd> open_counter(const CounterRequest& request) = 0;

  // A perf event for the whole cgroup of the request's thread, on one CPU. A cgroup can hold other
  // users' tasks, so the BPF `program` that filters them is already attached, unless it is -1.
  virtual Result<UniqueFd> open_cgroup_counter(const CounterRequest& /*request*/, int /*program*/) {
    return failure("counters for cgroups are not offered here");
  }

  virtual Result<BpfFiles> open_bpf(const BpfRequest& /*request*/) {
    return failure("BPF is not offered here");
  }

  // /proc/kallsyms. Its addresses read as zero without the privilege.
  virtual Result<UniqueFd> open_kernel_symbols() = 0;
};

}  // namespace hotline
