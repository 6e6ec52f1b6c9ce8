#include "daemon/privilege/checked_access.h"

#include <unistd.h>

#include <algorithm>
#include <ratio>

#include "access/task_stat.h"
#include "base/file.h"
#include "daemon/privilege/credentials.h"
#include "daemon/privilege/live_task.h"

namespace hotline {
namespace {

// Reveals an exec(): the kernel randomises this address for each new program, and for a setuid one
// it does so even if the caller has turned randomisation off.
uint64_t initial_stack_address(int task) {
  return parse_task_stat(read_file_at(task, "stat").value_or("")).value_or(TaskStat{}).stack_start;
}

}  // namespace

Error not_your_process(pid_t pid) {
  return {.cause = fmt::format("you have no process {}", pid),
          .fix = "`ps -x` lists yours.",
          .system_code = EACCES};
}

Error closed_to_its_user(pid_t pid) {
  return {.cause = fmt::format("process {} is closed to its own user: it is setuid, has a group or "
                               "a capability that the user lacks, or is not dumpable",
                               pid),
          .fix = fmt::format("Only root can record it, with `hotline record -p {}`.", pid),
          .system_code = EACCES};
}

Result<void> CheckedAccess::check_is_theirs(pid_t id, int task) const {
  const ProcessStatus status = status_of(task);
  if (!status.user.are_known() || !status.group.are_known()) {
    return failure("process {}", id).caused_by(ESRCH);
  }
  if (status.user.real != account_.uid) return not_your_process(id);

  // The kernel guards this link as it guards the process's memory, except that Yama stays out of
  // it. So it applies its own rules on ids, dumpability, capabilities and user namespaces.
  int refusal = EACCES;
  const auto may_read_link = [&] {
    const auto link = read_link_at(task, "exe");
    if (!link) refusal = link.error().system_code;
    return link.has_value();
  };
  const bool allowed = account_.uid == 0
                           ? status.user.are_all(0)
                           : std::ranges::count(account_.groups, status.group.real) > 0 &&
                                 holds_for_user(account_.uid, status.group.real, may_read_link);
  if (allowed) return {};
  if (refusal != EACCES || !status_of(task).has_memory) {
    return failure("process {}", id).caused_by(ESRCH);  // It has just ended.
  }
  return closed_to_its_user(id);
}

// Checks the process before and after opening, so that what is opened belongs to the program that
// was checked. The open /proc folder guards against reuse of the id, and the stack's address
// against an exec().
template <class Open>
auto CheckedAccess::open_if_theirs(pid_t id, Open open) const {
  using Opened = decltype(open(0));
  constexpr int attempts = 4;  // Shell wrappers exec several times in a row.
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const auto task = open_live_task(id);
    if (!task) return Opened(task.error());
    const uint64_t mark = initial_stack_address(task->get());
    if (const auto before = check_is_theirs(id, task->get()); !before)
      return Opened(before.error());
    Opened opened = open(task->get());
    if (const auto after = check_is_theirs(id, task->get()); !after) return Opened(after.error());
    if (initial_stack_address(task->get()) == mark) return opened;
  }
  return Opened(failure("process {} keeps replacing its program", id).caused_by(EAGAIN));
}

Result<ProcessFiles> CheckedAccess::open_process(pid_t pid) {
  return open_if_theirs(pid, [&](int /*task*/) { return direct_.open_process(pid); });
}

Result<UniqueFd> CheckedAccess::open_process_entry(pid_t pid, const std::string& name) {
  const bool is_link = name == "exe" || name == "cwd";
  if (!is_link && name != "maps" && name != "environ")
    return failure("no such entry").caused_by(EINVAL);
  return open_if_theirs(pid,
                        [&](int task) { return open_at(task, name, is_link ? O_PATH : O_RDONLY); });
}

Result<UniqueFd> CheckedAccess::open_mapped_file(pid_t pid, AddressRange mapping) {
  const auto name = fmt::format("map_files/{:x}-{:x}", mapping.start.value(), mapping.end.value());
  return open_if_theirs(pid, [&](int task) { return open_at(task, name, O_PATH); });
}

Result<UniqueFd> CheckedAccess::open_counter(const CounterRequest& request) {
  if (request.frequency > highest_frequency) return failure("rate too high").caused_by(EINVAL);
  // The worker opens counters on its own main thread, to probe events and to own the ring buffers.
  // Its id cannot be reused, because it is our child.
  if (request.tid == worker_) return direct_.open_counter(request);
  return open_if_theirs(request.tid, [&](int /*task*/) { return direct_.open_counter(request); });
}

// A cgroup's counter also samples setuid programs, and whoever else is in the cgroup. Only the BPF
// program keeps their stacks from the worker, and the kernel lets nobody take it off a counter.
Result<UniqueFd> CheckedAccess::open_cgroup_counter(const CounterRequest& request,
                                                    int /*program*/) {
  if (!program_) return failure("a cgroup is sampled only with BPF").caused_by(EPERM);
  if (request.frequency > highest_frequency) return failure("rate too high").caused_by(EINVAL);
  return open_if_theirs(request.tid, [&](int /*task*/) {
    return direct_.open_cgroup_counter(request, program_.get());
  });
}

// Counters survive a change of user or dumpability, so the BPF program checks both at each sample.
Result<BpfFiles> CheckedAccess::open_bpf(const BpfRequest& request) {
  if (std::exchange(has_asked_for_bpf_, true)) return failure("a worker gets one BPF sampler");
  if (request.sleep_period != 0 && request.sleep_period < std::nano::den / highest_frequency) {
    return failure("rate too high").caused_by(EINVAL);
  }
  BpfRequest confined = request;
  confined.user = account_.uid;
  auto files = direct_.open_bpf(confined);
  if (files) program_.reset(::fcntl(files->fds[BpfFiles::program].get(), F_DUPFD_CLOEXEC, 0));
  return files;
}

Result<UniqueFd> CheckedAccess::open_kernel_symbols() { return direct_.open_kernel_symbols(); }

}  // namespace hotline
