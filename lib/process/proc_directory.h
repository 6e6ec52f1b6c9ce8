#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "access/access.h"
#include "base/unique_fd.h"
#include "process/proc_text.h"
#include "process/process.h"

namespace hotline {

// One process's directory in /proc. Once the process has ended, every read comes back empty.
class ProcDirectory {
 public:
  ProcDirectory() = default;
  explicit ProcDirectory(UniqueFd directory) : directory_(std::move(directory)) {}
  // Entries that the kernel refuses to open for us are requested through `access`.
  ProcDirectory(UniqueFd directory, Access& access, pid_t pid)
      : directory_(std::move(directory)), access_(&access), pid_(pid) {}

  // Fills in who the process is and how it was started. What cannot be read stays as it was.
  void describe(Process& process) const;
  // Whether the process has written its title over the environment that it started with.
  bool shows_overwritten_environment() const;

  std::vector<Mapping> code_mappings() const;
  // All the mappings of the file that `mapping` is of, its data included.
  std::vector<Mapping> mappings_of_file(const Mapping& mapping) const;
  // The names of the threads that have not exited.
  std::map<pid_t, std::string> threads() const;
  MemoryCounts memory_counts() const;
  std::vector<Mapping> readable_mappings() const;
  std::map<Address, uint64_t> resident_bytes_by_mapping() const;
  Result<UniqueFd> open_pagemap() const;
  // The program's file, even if it has been deleted.
  Result<UniqueFd> open_executable() const;
  // Whether the process has called exec() since it ran the program that `process` describes.
  bool shows_another_program(const Process& process) const;

 private:
  void await_end_of_exec() const;
  bool should_use_access(const Error& error) const;
  std::string read(const std::string& name) const;
  std::string read_maps() const;
  Result<std::string> read_link(const std::string& name) const;

  UniqueFd directory_;
  Access* access_ = nullptr;
  pid_t pid_ = 0;
};

// Whether all threads of the process with this ProcessFiles::stat have ended. True without a
// descriptor too: the process was gone before one could be opened.
bool has_exited(const UniqueFd& stat);

}  // namespace hotline
