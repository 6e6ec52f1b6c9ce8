#include "tools/hotline/recording/output_paths.h"

#include <unistd.h>

#include <algorithm>

#include "access/direct_access.h"
#include "base/file.h"
#include "process/environment.h"
#include "process/image_store.h"
#include "process/job_labels.h"
#include "process/proc_directory.h"
#include "tools/hotline/common/profile_output.h"

namespace hotline {
namespace {

JobLabels job_labels_for(pid_t pid) {
  Process process{.pid = pid};
  auto folder = open_at(AT_FDCWD, fmt::format("/proc/{}", pid), O_PATH | O_DIRECTORY);
  if (!folder) return {};
  const ProcDirectory proc(std::move(*folder));
  proc.describe(process);

  DirectAccess access;
  if (auto files = access.open_process(pid)) {
    process.memory = TargetMemory(std::move(files->memory));
    process.files = std::make_shared<const TargetFiles>(std::move(files->root),
                                                        std::move(files->mount_namespace));
    ImageStore images(access);
    recover_environment(process, proc, images);
  }
  return job_labels_of(process);
}

Result<std::string> placeholder_value(std::string_view placeholder, pid_t pid) {
  const auto or_none = [](const std::string& label) { return label.empty() ? "none" : label; };
  if (placeholder == "%p") return std::to_string(pid);
  if (placeholder == "%h") return Host::local().name();
  if (placeholder == "%j") return or_none(job_labels_for(pid).job_id);
  if (placeholder == "%r") return or_none(job_labels_for(pid).rank);
  if (placeholder == "%%") return std::string("%");
  return usage_failure("unknown placeholder '{}'", placeholder)
      .with_fix("There are %p (pid), %h (host), %j (job), %r (rank), and %% for a percent sign.");
}

Result<std::string> expand_pattern(std::string_view pattern, pid_t pid) {
  std::string path;
  for (size_t at = pattern.find('%'); at != std::string_view::npos; at = pattern.find('%')) {
    const std::string_view placeholder = pattern.substr(at, 2);
    const auto value = placeholder_value(placeholder, pid);
    if (!value) return value.error();
    path.append(pattern.substr(0, at)).append(*value);
    pattern.remove_prefix(at + placeholder.size());
  }
  return path.append(pattern);
}

std::vector<std::string> default_names() {
  const std::string rank = own_rank();
  const std::string stem = rank.empty() || rank == "0" ? "hotline" : "hotline." + rank;
  return {stem + ".folded", stem + ".pb.gz", stem + ".svg"};
}

}  // namespace

std::string own_rank() { return job_labels_for(::getpid()).rank; }

Result<std::vector<std::string>> output_paths(std::vector<std::string> patterns, pid_t pid) {
  if (patterns.empty()) patterns = default_names();
  std::vector<std::string> paths;
  for (const std::string& pattern : patterns) {
    const auto path = expand_pattern(pattern, pid);
    if (!path) return path.error().within(pattern);
    if (const auto usable = check_profile_output(*path); !usable) return usable.error();
    if (std::ranges::find(paths, *path) == paths.end()) paths.push_back(*path);
  }
  return paths;
}

}  // namespace hotline
