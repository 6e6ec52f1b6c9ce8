#include "access/refusals.h"

#include <linux/capability.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

// The highest level at which users may profile their own processes. Debian's kernels add a third.
constexpr int highest_usable_paranoia = 2;

Error refusal(int code, std::string cause, std::string fix) {
  return {.cause = std::move(cause), .fix = std::move(fix), .system_code = code};
}

bool is_denial(int code) { return code == EACCES || code == EPERM; }

}  // namespace

std::optional<int> read_sysctl(std::string_view name) {
  const auto text = read_file(fmt::format("/proc/sys/{}", name));
  return text ? parse_integer<int>(trim(*text)) : std::nullopt;
}

Permissions Permissions::current() {
  return {.self = parse_process_status(read_file("/proc/self/status").value_or("")),
          .paranoid = read_sysctl("kernel/perf_event_paranoid"),
          .ptrace_scope = read_sysctl("kernel/yama/ptrace_scope").value_or(0)};
}

Error explain_counter_refusal(int code, const Permissions& permissions) {
  if (code == ENOSYS && !permissions.paranoid) {
    return refusal(code, "this kernel has no perf events",
                   "Use a kernel built with CONFIG_PERF_EVENTS. Sandboxes that stand in for the "
                   "kernel, such as gVisor and WSL 1, have none.");
  }
  // A seccomp filter acts before the kernel checks perf_event_paranoid, and gives ENOSYS or EPERM
  // where that check gives EACCES.
  if (code == ENOSYS || (code == EPERM && permissions.self.has_seccomp_filter)) {
    return refusal(code, "a seccomp filter, as containers have, blocks perf_event_open",
                   "Start the container with `--cap-add PERFMON --cap-add SYS_PTRACE`, or run "
                   "`hotline record -p PID` on the host. In a systemd unit, add "
                   "`SystemCallFilter=perf_event_open`.");
  }
  if (!is_denial(code)) return failure("cannot open a counter").caused_by(code);

  const int level = permissions.paranoid.value_or(highest_usable_paranoia);
  if (level > highest_usable_paranoia && !permissions.has_capability(CAP_SYS_ADMIN)) {
    return refusal(
        code,
        fmt::format("kernel.perf_event_paranoid is {}, which forbids profiling without {}", level,
                    permissions.has_capability(CAP_PERFMON)
                        ? "CAP_SYS_ADMIN; CAP_PERFMON is not enough"
                        : "root"),
        "Run `sudo sysctl kernel.perf_event_paranoid=2`, which lets users profile their own "
        "processes, or run hotline with sudo.");
  }
  return refusal(code,
                 fmt::format("a security module or the kernel's lockdown refuses perf events, "
                             "though kernel.perf_event_paranoid is {}",
                             level),
                 "ThreadState for a denial by SELinux or AppArmor with `sudo dmesg | tail`, or run "
                 "hotline with sudo.");
}

Error explain_process_refusal(int code, const ProcessStatus& target,
                              const Permissions& permissions) {
  if (!is_denial(code)) return failure("cannot look into process {}", target.pid).caused_by(code);
  const uid_t me = permissions.self.user.effective;
  const std::string fix = me == 0 ? "Give hotline CAP_SYS_PTRACE: in a container, start it with "
                                    "`--cap-add SYS_PTRACE`."
                                  : fmt::format("Run `sudo hotline record -p {}`.", target.pid);
  if (target.user.real != me) {
    return refusal(
        code,
        fmt::format("process {} belongs to another user (uid {})", target.pid, target.user.real),
        fix);
  }
  return refusal(code,
                 fmt::format("process {} is closed to its own user: it is setuid or setgid, has "
                             "capabilities, or has made itself non-dumpable",
                             target.pid),
                 fix);
}

std::optional<Error> yama_refusal(const Permissions& permissions, std::string_view target) {
  enum Scope { anyone, ancestors, administrators, nobody };
  const int scope = permissions.ptrace_scope;
  if (scope == anyone || (scope < nobody && permissions.has_capability(CAP_SYS_PTRACE))) {
    return std::nullopt;
  }
  std::string fix = "Run `sudo sysctl kernel.yama.ptrace_scope=0`, or run hotline with sudo.";
  if (scope == ancestors) fix += " `hotline record -- COMMAND` needs neither.";
  if (scope >= nobody) fix = "That setting holds until the next boot: lower it in /etc/sysctl.d.";
  return refusal(
      EACCES,
      fmt::format("kernel.yama.ptrace_scope is {}, which forbids reading the memory of {}", scope,
                  target),
      fix);
}

Error explain_memory_refusal(int code, pid_t pid, const Permissions& permissions) {
  const std::string target = fmt::format("process {}", pid);
  if (auto yama = yama_refusal(permissions, target); yama && is_denial(code))
    return std::move(*yama);
  return failure("cannot read the memory of {}", target).caused_by(code);
}

Error explain_bpf_refusal(int code, bool has_btf, const Permissions& permissions) {
  if (!permissions.has_capability(CAP_SYS_ADMIN) &&
      !(permissions.has_capability(CAP_BPF) && permissions.has_capability(CAP_PERFMON))) {
    return refusal(code, "BPF takes root, or CAP_BPF and CAP_PERFMON", "Run hotline with sudo.");
  }
  if (!has_btf) {
    return refusal(code, "this kernel does not describe its types in /sys/kernel/btf/vmlinux",
                   "Use a kernel built with CONFIG_DEBUG_INFO_BTF.");
  }
  if (code == EPERM || code == ENOSYS) {
    return refusal(
        code, "a seccomp filter, a user namespace or the kernel's lockdown forbids loading BPF",
        "In a container, run `hotline record -p PID` on the host instead.");
  }
  return failure("the kernel rejects the BPF program")
      .caused_by(code)
      .with_fix("It needs Linux 6.1 or newer.");
}

}  // namespace hotline
