#include "process/proc_directory.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <thread>

#include "access/process_status.h"
#include "access/task_stat.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "process/environment.h"

namespace hotline {
namespace {

Duration duration_of_ticks(uint64_t ticks) {
  return Duration(std::chrono::seconds(1)) / ::sysconf(_SC_CLK_TCK) * static_cast<int64_t>(ticks);
}

}  // namespace

bool ProcDirectory::should_use_access(const Error& error) const {
  return access_ != nullptr && error.system_code == EACCES;
}

std::string ProcDirectory::read(const std::string& name) const {
  auto file = open_at(directory_.get(), name);
  if (!file && should_use_access(file.error())) file = access_->open_process_entry(pid_, name);
  return file ? read_all(file->get()).value_or("") : "";
}

Result<std::string> ProcDirectory::read_link(const std::string& name) const {
  auto target = read_link_at(directory_.get(), name);
  if (target || !should_use_access(target.error())) return target;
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
    process.stack_start = Address(stat->stack_start);
    process.started = process.host->boot_time() + duration_of_ticks(stat->start_ticks);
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
    const std::vector<std::string> entries = parse_string_list(text);
    // What a title has overwritten stays as the process inherited it.
    if (std::ranges::all_of(entries, is_variable)) process.environment.clear();
    set_variables(process, entries);
  }
}

bool ProcDirectory::shows_overwritten_environment() const {
  return !std::ranges::all_of(parse_string_list(read("environ")), is_variable);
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

MemoryCounts ProcDirectory::memory_counts() const {
  return parse_memory_counts(read("statm"), ::getpagesize());
}

std::vector<Mapping> ProcDirectory::readable_mappings() const {
  return parse_readable_mappings(read_maps());
}

std::map<Address, uint64_t> ProcDirectory::resident_bytes_by_mapping() const {
  return parse_resident_bytes(read("smaps"));
}

// Never through `access_`: if root opens the file, it shows physical addresses.
Result<UniqueFd> ProcDirectory::open_pagemap() const {
  return open_at(directory_.get(), "pagemap");
}

Result<UniqueFd> ProcDirectory::open_executable() const { return open_at(directory_.get(), "exe"); }

bool ProcDirectory::shows_another_program(const Process& process) const {
  // Memory is also gone once a process has exited, so this is asked before the mappings are read.
  const bool memory_is_gone = process.memory.is_gone();
  const std::vector<Mapping> current = code_mappings();
  if (current.empty()) return false;
  if (memory_is_gone) return true;

  // The memory may be closed to us, or may have been opened only after the exec(). So compare what
  // the kernel maps during an exec(): first the executable, and last the vDSO. Without address
  // randomisation the vDSO does not move.
  const auto known = process.code.mappings() | std::views::values;
  const auto known_vdso = std::ranges::find(known, vdso_path, &CodeRegion::path);
  if (known_vdso == known.end()) return false;
  const auto vdso = std::ranges::find(current, vdso_path, &Mapping::path);
  if (vdso != current.end() && vdso->range != (*known_vdso).range) return true;

  const auto path = read_link("exe");
  const auto executable = path ? std::ranges::find(current, *path, &Mapping::path) : current.end();
  return executable != current.end() && std::ranges::none_of(known, [&](const CodeRegion& region) {
           return region.inode == executable->inode || region.path == path_of(*executable);
         });
}

bool has_exited(const UniqueFd& stat) {
  std::array<std::byte, 4096> buffer;
  const size_t size = read_at(stat.get(), FileOffset(0), buffer).value_or(0);
  const auto process = parse_task_stat(text_of(std::span(buffer).first(size)));
  return !process || (process->exited && process->threads <= 1);
}

}  // namespace hotline
