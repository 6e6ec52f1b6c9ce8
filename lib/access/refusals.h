#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "access/process_status.h"
#include "base/result.h"

// The kernel answers EACCES or EPERM for a dozen reasons. These find the one that applies.
namespace hotline {

// A number under /proc/sys, such as "kernel/perf_event_paranoid".
std::optional<int> read_sysctl(std::string_view name);

// What decides how much this process may do.
struct Permissions {
  ProcessStatus self;
  std::optional<int> paranoid;  // Missing when the kernel has no perf events.
  int ptrace_scope = 0;         // Yama's.

  static Permissions current();
  bool has_capability(int number) const { return (self.capabilities >> number & 1) != 0; }
};

// Why Yama forbids reading the memory of `target`, which is not our descendant, if it does.
std::optional<Error> yama_refusal(const Permissions& permissions, std::string_view target);

// Why the BPF sampler could freeze this kernel, if it could. The arguments are what `uname -r` and
// `uname -v` print.
std::optional<Error> bpf_freeze_risk(std::string_view release, std::string_view build);

// Each takes the errno of the call that failed, and keeps it in the error.
Error explain_counter_refusal(int code, const Permissions& permissions);
Error explain_process_refusal(int code, const ProcessStatus& target,
                              const Permissions& permissions);
Error explain_memory_refusal(int code, pid_t pid, const Permissions& permissions);
Error explain_bpf_refusal(int code, bool has_btf, const Permissions& permissions);

}  // namespace hotline
