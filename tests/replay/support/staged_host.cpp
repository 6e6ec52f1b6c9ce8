#include "tests/replay/support/staged_host.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <ranges>
#include <system_error>

#include "access/process_status.h"
#include "base/file.h"
#include "base/text.h"
#include "process/proc_text.h"

namespace hotline {
namespace {

namespace fs = std::filesystem;

constexpr off_t address_space_size = off_t{1} << 48;

void check_call(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

void resize(const UniqueFd& file, off_t size) {
  check_call(::ftruncate(file.get(), size) == 0, "ftruncate");
}

void write_extents(const UniqueFd& file, const Extents& extents) {
  for (const auto& [offset, bytes] : extents) {
    const ssize_t written =
        ::pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    check_call(written == std::ssize(bytes), "pwrite");
  }
}

// In place, as the recorder may have the file open.
UniqueFd rewrite(const fs::path& path, const CapturedFile& captured) {
  fs::create_directories(path.parent_path());
  UniqueFd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  resize(file, static_cast<off_t>(captured.size));
  write_extents(file, captured.content);
  return file;
}

UniqueFd duplicate(const UniqueFd& file) {
  return UniqueFd(::fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
}

}  // namespace

void StagedHost::stage(const Moment& moment) {
  now_ = moment.time;
  for (const auto& [path, file] : moment.files) stage_file(path, file);
  for (auto next = processes_.begin(); next != processes_.end();) {
    const pid_t pid = next++->first;
    if (!moment.processes.contains(pid)) end_process(pid);
  }
  for (const auto& [pid, state] : moment.processes) stage_process(pid, state);
}

void StagedHost::stage_file(const std::string& path, const CapturedFile& file) {
  const std::string staged = folder_ / ("root" + path);
  struct stat status{};
  check_call(::fstat(rewrite(staged, file).get(), &status) == 0, "fstat");
  inodes_[path] = status.st_ino;
  fs::last_write_time(staged, std::chrono::file_clock::from_sys(wall_time_of(file.modified)));
}

void StagedHost::stage_process(pid_t pid, const CapturedProcess& state) {
  StagedProcess& process = processes_[pid];
  if (!process.memory || process.state.execs != state.execs) {
    if (process.memory) resize(process.memory, 0);
    process.memory.reset(::memfd_create("memory", MFD_CLOEXEC));
    resize(process.memory, address_space_size);
  }
  write_extents(process.memory, state.memory);

  const fs::path proc = proc_path(pid);
  for (const auto& name : process.state.entries | std::views::keys) {
    if (!state.entries.contains(name)) fs::remove_all((proc / name).parent_path());  // A thread.
  }
  for (const auto& [name, text] : state.entries) {
    const auto before = process.state.entries.find(name);
    if (before != process.state.entries.end() && before->second == text) continue;
    const std::string local = localised(name, text);
    rewrite(proc / name, {local.size(), {{0, local}}});
  }
  if (process.state.links != state.links) {
    for (const auto& [name, target] : state.links) {
      fs::remove(proc / name);
      fs::create_symlink(target, proc / name);
    }
  }
  process.state = {state.execs, state.entries, state.links};
}

void StagedHost::end_process(pid_t pid) {
  const StagedProcess process = std::move(processes_.extract(pid).mapped());
  resize(process.memory, 0);
  rewrite(fs::path(proc_path(pid)) / "stat", {});  // The recorder has it open.
  fs::remove_all(proc_path(pid));
}

// The product compares these entries with the staged files, which have other inodes and owners
// than the captured ones had.
std::string StagedHost::localised(std::string_view entry, const std::string& text) const {
  if (entry != "maps" && entry != "status") return text;
  std::string result;
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with("Uid:")) {
      result += fmt::format("Uid:\t{0}\t{0}\t{0}\t{0}\n", ::geteuid());
    } else if (const auto parsed = parse_mappings(line); !parsed.empty()) {
      const std::vector<std::string_view> words = split(line, ' ');
      result += fmt::format("{} {} {} 00:00 {} {}\n", words[0], words[1], words[2],
                            inode_of(parsed[0].path), parsed[0].path);
    } else {
      result += fmt::format("{}\n", line);
    }
  }
  return result;
}

uint64_t StagedHost::inode_of(const std::string& path) const {
  const auto found = inodes_.find(path);
  return found != inodes_.end() ? found->second : 0;
}

std::vector<std::byte> StagedHost::vdso() const {
  std::vector<std::byte> file(capture_.vdso.size);
  for (const auto& [offset, bytes] : capture_.vdso.content) {
    std::ranges::copy(bytes_of(bytes), &file[offset]);
  }
  return file;
}

pid_t StagedHost::parent_of(pid_t pid) const {
  if (!has_process(pid)) return 0;
  return parse_process_status(processes_.at(pid).state.entries.at("status")).parent;
}

std::vector<pid_t> StagedHost::children_of(pid_t pid) const {
  std::vector<pid_t> children;
  for (const pid_t each : processes_ | std::views::keys) {
    if (parent_of(each) == pid) children.push_back(each);
  }
  return children;
}

Result<ProcessFiles> StagedHost::open_process(pid_t pid) {
  if (!has_process(pid)) return failure("there is no process {}", pid).caused_by(ESRCH);
  if (refused_processes.contains(pid)) return refused_processes.at(pid);
  const StagedProcess& process = processes_.at(pid);
  ProcessFiles files{.stat = open_at(AT_FDCWD, fs::path(proc_path(pid)) / "stat").value(),
                     .proc = open_at(AT_FDCWD, proc_path(pid), O_RDONLY | O_DIRECTORY).value(),
                     .root = open_at(AT_FDCWD, folder_ / "root", O_PATH | O_DIRECTORY).value()};
  if (refuses_memory) {
    files.memory_refusal = failure("cannot read the memory of process {}", pid).caused_by(EACCES);
  } else {
    files.memory = duplicate(process.memory);
  }
  return files;
}

Result<UniqueFd> StagedHost::open_mapped_file(pid_t /*pid*/, AddressRange /*mapping*/) {
  return failure("only root may open a mapped file").caused_by(EPERM);
}

Result<UniqueFd> StagedHost::open_counter(const CounterRequest& /*request*/) {
  return failure("a replay has no counters");
}

Result<UniqueFd> StagedHost::open_kernel_symbols() {
  return failure("a replay has no kernel symbols");
}

}  // namespace hotline
