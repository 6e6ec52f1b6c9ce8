#include "access/refusals.h"

#include <linux/capability.h>
#include <unistd.h>

#include <array>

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

using KernelVersion = std::array<int, 3>;

// From the start of "6.1.0-37-amd64" or "5.14.0-427.el9.x86_64".
KernelVersion parse_kernel_version(std::string_view text) {
  text = text.substr(0, text.find_first_not_of("0123456789."));
  KernelVersion version{};
  for (int& number : version) number = parse_integer<int>(take_until(text, '.')).value_or(0);
  return version;
}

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
                 "Look for a denial by SELinux or AppArmor with `sudo dmesg | tail`, or run "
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

// These kernels check a BPF program's copy from user memory under a lock that the interrupted code
// may hold. A probe for that would be the freeze itself, so the version must tell.
std::optional<Error> bpf_freeze_risk(std::string_view release, std::string_view build) {
  using V = KernelVersion;
  V version = parse_kernel_version(release);
  // Debian's release is always 6.1.0, and its build has the true version: "#1 SMP
  // Debian 6.1.140-1".
  constexpr std::string_view vendor = " Debian ";
  if (const size_t at = build.find(vendor); at != std::string_view::npos) {
    const V stated = parse_kernel_version(build.substr(at + vendor.size()));
    if (stated[0] == version[0] && stated[1] == version[1]) version = stated;
  }
  const auto is_between = [&](V first, V fixed) { return version >= first && version < fixed; };
  if (!is_between({5, 19, 0}, {6, 1, 36}) && !is_between({6, 2, 0}, {6, 3, 10})) return {};
  return failure("a fault in Linux {}.{}.{} lets a BPF profiler freeze the machine", version[0],
                 version[1], version[2])
      .with_fix("It is fixed in Linux 6.1.36, 6.3.10 and 6.4.");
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
      .with_fix("It needs the BPF features of Linux 6.1.");
}

}  // namespace hotline
