#pragma once

#include <span>
#include <string>
#include <string_view>

#include "process/process.h"

// /proc shows the memory in which a process's environment lay at its start. A process that sets its
// title, as with Python's setproctitle or Perl's $0, moves the variables and overwrites that
// memory.
namespace hotline {

class ImageStore;
class ProcDirectory;

// Whether an entry has the form NAME=VALUE.
bool is_variable(std::string_view entry);

// Of two entries with one name the first counts, as for getenv().
void set_variables(Process& process, std::span<const std::string> entries);

// If /proc has lost the environment, reads it from where the C library's `environ` now points.
void recover_environment(Process& process, const ProcDirectory& proc, ImageStore& images);

}  // namespace hotline
