#include "process/proc_directory.h"

#include <unistd.h>

#include <ctime>
#include <thread>

#include "access/process_status.h"
#include "access/task_stat.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

namespace hotline {
namespace {

std::chrono::system_clock::time_point time_of_tick(uint64_t ticks_since_boot) {
  timespec uptime{};
  ::clock_gettime(CLOCK_BOOTTIME, &uptime);
  const auto boot = std::chrono::system_clock::now() - std::chrono::seconds(uptime.tv_sec) -
                    std::chrono::nanoseconds(uptime.tv_nsec);
  const auto tick = std::chrono::nanoseconds(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK);
  return boot + tick * static_cast<int64_t>(ticks_since_boot);
}

}  // namespace

bool ProcDirectory::should_ask(const Error& error) const {
  return access_ != nullptr && error.system_code == EACCES;
}

std::string ProcDirectory::read(const std::string& name) const {
  auto file = open_at(directory_.get(), name);
  if (!file && should_ask(file.error())) file = access_->open_process_entry(pid_, name);
  return file ? read_all(file->get()).value_or("") : "";
}

Result<std::string> ProcDirectory::read_link(const std::string& name) const {
  auto target = read_link_at(directory_.get(), name);
  if (target || !should_ask(target.error())) return target;
  const auto place = access_->open_process_entry(pid_, name);
  if (!place) return place.error();
  return read_link_at(AT_FDCWD, fmt::format("/proc/self/fd/{}", place->get()));
}

// The kernel reports an exec() before the new program has its arguments and environment.
void ProcDirectory::await_end_of_exec() const {
  using namespace std::chrono_literals;
  const Timestamp deadline = Clock::now() + 100ms;
  while (read("cmdline").empty() && parse_process_status(read("status")).has_memory &&
         Clock::now() < deadline) {
    std::this_thread::sleep_for(200us);
  }
}

void ProcDirectory::describe(Process& process) const {
  await_end_of_exec();
  if (const auto stat = parse_task_stat(read("stat"))) {
    process.name = stat->name;
    process.started = time_of_tick(stat->start_ticks);
  }
  const ProcessStatus status = parse_process_status(read("status"));
  if (status.innermost_pid != 0) process.own_pid = status.innermost_pid;
  if (status.user.are_known()) process.uid = status.user.file_system;

  process.executable = read_link("exe").value_or(process.executable);
  process.working_directory = read_link("cwd").value_or(process.working_directory);
  if (const std::string text = read("cmdline"); !text.empty()) {
    process.arguments = parse_string_list(text);
  }
  if (const std::string text = read("environ"); !text.empty()) {
    process.environment.clear();
    for (std::string_view entry : parse_string_list(text)) {
      const std::string_view key = take_until(entry, '=');
      process.environment.emplace(key, entry);
    }
  }
}

std::string ProcDirectory::read_maps() const {
  std::string maps = read("maps");
  // A main thread that has exited shows no memory, though its other threads run on.
  if (maps.empty()) {
    if (const auto live = threads(); !live.empty()) {
      maps = read(fmt::format("task/{}/maps", live.begin()->first));
    }
  }
  return maps;
}

std::vector<Mapping> ProcDirectory::code_mappings() const {
  return parse_code_mappings(read_maps());
}

std::vector<Mapping> ProcDirectory::mappings_of_file(const Mapping& mapping) const {
  std::vector<Mapping> mappings = parse_mappings(read_maps());
  std::erase_if(mappings, [&](const Mapping& each) {
    return each.inode != mapping.inode || path_of(each) != path_of(mapping);
  });
  return mappings;
}

std::map<pid_t, std::string> ProcDirectory::threads() const {
  std::map<pid_t, std::string> names;
  for (const pid_t tid : ids_in(directory_.get(), "task")) {
    const auto stat = parse_task_stat(read(fmt::format("task/{}/stat", tid)));
    if (stat && !stat->exited) names.emplace(tid, stat->name);
  }
  return names;
}

Result<UniqueFd> ProcDirectory::open_executable() const { return open_at(directory_.get(), "exe"); }

}  // namespace hotline
