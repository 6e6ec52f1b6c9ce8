#include "access/process_status.h"

#include <sched.h>

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

TaskIds parse_task_ids(std::string_view row) {
  const auto next = [&row] {
    return parse_integer<id_t>(take_until(row, '\t')).value_or(TaskIds::unknown);
  };
  return {next(), next(), next(), next()};
}

}  // namespace

ProcessStatus parse_process_status(std::string_view text) {
  ProcessStatus status;
  while (!text.empty()) {
    std::string_view value = take_until(text, '\n');
    const std::string_view key = take_until(value, ':');
    value = trim(value);
    if (key == "Tgid") status.pid = parse_integer<pid_t>(value).value_or(0);
    if (key == "NStgid") {
      status.innermost_pid = parse_integer<pid_t>(value.substr(value.rfind('\t') + 1)).value_or(0);
    }
    if (key == "PPid") status.parent = parse_integer<pid_t>(value).value_or(0);
    if (key == "State") {
      status.has_ended = value.starts_with('Z') || value.starts_with('X');
      status.is_asleep = !status.has_ended && !value.starts_with('R');
    }
    if (key.ends_with("voluntary_ctxt_switches")) {
      status.switches += parse_integer<uint64_t>(value).value_or(0);
    }
    if (key == "VmSize") status.has_memory = true;
    if (key == "CapEff") status.capabilities = parse_integer<uint64_t>(value, 16).value_or(0);
    if (key == "Seccomp") status.has_seccomp_filter = value != "0";
    if (key == "Uid") status.user = parse_task_ids(value);
    if (key == "Gid") status.group = parse_task_ids(value);
  }
  return status;
}

Result<ProcessStatus> read_process_status(pid_t id) {
  const auto text = read_file(fmt::format("/proc/{}/status", id));
  if (!text) return text.error();
  return parse_process_status(*text);
}

std::vector<pid_t> ids_in(int directory, const std::string& path) {
  std::vector<pid_t> ids;
  if (const auto names = list_directory_at(directory, path)) {
    for (const std::string& name : *names) {
      if (const auto id = parse_integer<pid_t>(name)) ids.push_back(*id);
    }
  }
  std::ranges::sort(ids);
  return ids;
}

std::vector<pid_t> threads_of(pid_t pid) {
  return ids_in(AT_FDCWD, fmt::format("/proc/{}/task", pid));
}

std::optional<std::vector<int>> cpus_allowed_for(std::span<const pid_t> threads) {
  using Mask = std::array<cpu_set_t, 8>;  // Linux supports 8,192 CPUs, and one set holds 1,024.
  Mask any{};
  for (const pid_t tid : threads) {
    Mask own{};
    if (::sched_getaffinity(tid, sizeof own, own.data()) != 0 && errno != ESRCH)
      return std::nullopt;
    CPU_OR_S(sizeof any, any.data(), any.data(), own.data());
  }
  std::vector<int> allowed;
  for (int cpu = 0, count = CPU_COUNT_S(sizeof any, any.data()); std::ssize(allowed) < count;
       ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof any, any.data()) != 0) allowed.push_back(cpu);
  }
  return allowed;
}

}  // namespace hotline
