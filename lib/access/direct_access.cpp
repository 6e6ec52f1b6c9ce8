#include "access/direct_access.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "access/bpf_loader.h"
#include "access/cgroup.h"
#include "access/process_status.h"
#include "access/refusals.h"
#include "base/file.h"

namespace hotline {
namespace {

Error no_such_process(pid_t pid) {
  return {.cause = fmt::format("there is no process {}", pid),
          .fix =
              "Find its PID with `pgrep -a NAME`. A container numbers its processes anew: use "
              "the PID that `ps` shows where hotline runs.",
          .system_code = ESRCH};
}

// A thread through which /proc shows the process's memory: the main one, unless that has ended.
Result<pid_t> find_live_thread(const ProcessStatus& process) {
  if (process.has_memory) return process.pid;
  for (const pid_t tid : threads_of(process.pid)) {
    const auto thread = read_process_status(tid);
    if (thread && thread->has_memory) return tid;
  }
  if (!process.has_ended) {
    return Error{
        .cause = fmt::format("process {} runs no program: it is a kernel thread, or is ending",
                             process.pid),
        .fix = "Choose a running program from `ps -ef`.",
        .system_code = ESRCH};
  }
  return Error{.cause = fmt::format("process {} is a zombie: it has ended, and its parent {} has "
                                    "not collected it",
                                    process.pid, process.parent),
               .fix =
                   "Start it again, or record it from its start with `hotline record -- "
                   "COMMAND`.",
               .system_code = ESRCH};
}

// `target` is a thread, or with PERF_FLAG_PID_CGROUP a cgroup's folder.
Result<UniqueFd> open_perf_event(const CounterRequest& request, int target, uint64_t flags) {
  perf_event_attr attributes{};
  if (const auto filled = fill_attributes(request, attributes); !filled) return filled.error();
  const auto open = [&] {
    return UniqueFd(static_cast<int>(::syscall(SYS_perf_event_open, &attributes, target,
                                               request.cpu, -1, flags | PERF_FLAG_FD_CLOEXEC)));
  };
  UniqueFd counter = open();
  if (!counter && errno == EINVAL) {
    attributes.read_format &= ~uint64_t{PERF_FORMAT_LOST};  // Linux has it from 6.0 on.
    counter = open();
  }
  if (!counter) return system_failure("cannot open a counter");
  return counter;
}

Error explain_counter_failure(int code, pid_t tid) {
  const Permissions permissions = Permissions::current();
  if (code == EACCES) {
    // Without CAP_PERFMON, opening a counter needs the same permission as reading this link. If the
    // link is refused too, the cause lies with the target.
    const auto link = read_link_at(AT_FDCWD, fmt::format("/proc/{}/root", tid));
    const auto target = read_process_status(tid);
    if (!link && link.error().system_code == EACCES && target) {
      return explain_process_refusal(code, *target, permissions);
    }
  }
  return explain_counter_refusal(code, permissions);
}

}  // namespace

Result<UniqueFd> open_if_regular(int place) {
  struct stat status{};
  if (::fstat(place, &status) != 0) return system_failure("cannot examine a mapped file");
  if (!S_ISREG(status.st_mode)) return failure("a mapping is of no regular file").caused_by(EINVAL);
  return open_at(AT_FDCWD, fmt::format("/proc/self/fd/{}", place), O_RDONLY | O_NONBLOCK);
}

Result<ProcessFiles> DirectAccess::open_process(pid_t pid) {
  ProcessFiles files;
  auto stat = open_at(AT_FDCWD, fmt::format("/proc/{}/stat", pid));
  const auto status = read_process_status(pid);
  if (!status) {
    const int code = status.error().system_code;
    return code == ENOENT || code == ESRCH ? no_such_process(pid) : status.error();
  }
  if (status->pid != pid) {
    return failure("{} is a thread of process {}", pid, status->pid)
        .with_fix(fmt::format("Use `-p {}`; `hotline report --by thread` tells its threads apart.",
                              status->pid));
  }
  if (!stat) return stat.error();
  files.stat = std::move(*stat);
  const auto thread = find_live_thread(*status);
  if (!thread) return thread.error();

  auto proc = open_at(AT_FDCWD, fmt::format("/proc/{}", *thread), O_RDONLY | O_DIRECTORY);
  if (!proc) return proc.error();
  files.proc = std::move(*proc);

  auto root = open_at(files.proc.get(), "root", O_PATH | O_DIRECTORY);
  if (!root) {
    const int code = root.error().system_code;
    if (code == ENOENT || code == ESRCH) return no_such_process(pid);
    return explain_process_refusal(code, *status, Permissions::current());
  }
  files.root = std::move(*root);
  files.mount_namespace = open_at(files.proc.get(), "ns/mnt").value_or(UniqueFd());

  if (auto memory = open_at(files.proc.get(), "mem")) {
    files.memory = std::move(*memory);
  } else {
    files.memory_refusal =
        explain_memory_refusal(memory.error().system_code, pid, Permissions::current());
  }
  return files;
}

Result<UniqueFd> DirectAccess::open_mapped_file(pid_t pid, AddressRange mapping) {
  const std::string path =
      fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, mapping.start.value(), mapping.end.value());
  const auto place = open_at(AT_FDCWD, path, O_PATH);
  if (!place) return place.error();
  return open_if_regular(place->get());
}

Result<UniqueFd> DirectAccess::open_counter(const CounterRequest& request) {
  auto counter = open_perf_event(request, request.tid, 0);
  if (!counter) return explain_counter_failure(counter.error().system_code, request.tid);
  return counter;
}

Result<UniqueFd> DirectAccess::open_cgroup_counter(const CounterRequest& request, int program) {
  // A BPF program can filter samples by user, but not the other kinds of record.
  if ((request.flags & ~CounterRequest::kernel) != 0) {
    return failure("a cgroup's counter takes only samples").caused_by(EINVAL);
  }
  const std::optional<std::string> folder = cgroup_folder_of(request.tid);
  if (!folder) return failure("thread {} has no cgroup of its own", request.tid);
  const auto cgroup = open_at(AT_FDCWD, *folder, O_RDONLY | O_DIRECTORY);
  if (!cgroup) return cgroup.error();
  auto counter = open_perf_event(request, cgroup->get(), PERF_FLAG_PID_CGROUP);
  if (counter && program != -1 && ::ioctl(counter->get(), PERF_EVENT_IOC_SET_BPF, program) != 0) {
    return system_failure("cannot attach the BPF program to a cgroup's counter");
  }
  return counter;
}

Result<BpfFiles> DirectAccess::open_bpf(const BpfRequest& request) {
  return load_bpf_sampler(request);
}

Result<UniqueFd> DirectAccess::open_kernel_symbols() { return open_at(AT_FDCWD, "/proc/kallsyms"); }

}  // namespace hotline
