#include "process/job_labels.h"

#include <algorithm>
#include <initializer_list>

#include <fmt/core.h>

#include "base/text.h"

namespace hotline {
namespace {

bool is_safe_label(std::string_view value) {
  constexpr size_t longest = 64;
  const auto is_allowed = [](char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' ||
           c == '_' || c == '-';
  };
  return !value.empty() && value.size() <= longest && value != "." && value != ".." &&
         std::ranges::all_of(value, is_allowed);
}

std::string first_safe(std::initializer_list<std::string_view> values) {
  const auto* const safe = std::ranges::find_if(values, is_safe_label);
  return safe != values.end() ? std::string(*safe) : "";
}

// Empty if it is not set.
std::string_view value_in(const Process& process, std::string_view variable) {
  return process.variable(variable).value_or("");
}

// Outside an array, LSF gives the index 0 and Grid Engine "undefined".
std::string with_index(std::string_view job, std::string_view index, uint64_t first_index) {
  const auto number = parse_integer<uint64_t>(index);
  if (job.empty() || !number || *number < first_index) return std::string(job);
  return fmt::format("{}_{}", job, *number);
}

// A task of an array is "12[3].server".
std::string pbs_job(const Process& process) {
  std::string job(value_in(process, "PBS_JOBID"));
  std::ranges::replace(job, '[', '_');
  std::erase(job, ']');
  return job;
}

std::string lsf_job(const Process& process) {
  return with_index(value_in(process, "LSB_JOBID"), value_in(process, "LSB_JOBINDEX"), 1);
}

// Other programs set JOB_ID too.
std::string grid_engine_job(const Process& process) {
  const auto own = process.environment.lower_bound("SGE_");
  if (own == process.environment.end() || !own->first.starts_with("SGE_")) return {};
  return with_index(value_in(process, "JOB_ID"), value_in(process, "SGE_TASK_ID"), 1);
}

// A batch job runs a Flux of its own, whose jobs' ids repeat elsewhere, so the outermost id counts.
std::string flux_job(const Process& process) {
  std::string_view path = value_in(process, "FLUX_JOB_ID_PATH");
  consume_prefix(path, "/");
  std::string_view id = take_until(path, '/');
  if (id.empty()) id = value_in(process, "FLUX_ENCLOSING_ID");
  if (id.empty()) id = value_in(process, "FLUX_JOB_ID");
  // An id starts with a hooked f, for which Flux also takes a plain one.
  const bool is_hooked = consume_prefix(id, "\u0192");
  return fmt::format("{}{}", is_hooked ? "f" : "", id);
}

}  // namespace

JobLabels job_labels_of(const Process& process) {
  const auto value = [&](std::string_view variable) { return value_in(process, variable); };
  const std::string id = first_safe({value("SLURM_JOB_ID"), pbs_job(process), lsf_job(process),
                                     grid_engine_job(process), flux_job(process)});
  const std::string slurm_array =
      with_index(value("SLURM_ARRAY_JOB_ID"), value("SLURM_ARRAY_TASK_ID"), 0);
  return {
      .job = id.empty() ? id : first_safe({slurm_array, id}),
      .rank = first_safe({value("OMPI_COMM_WORLD_RANK"), value("PMIX_RANK"), value("PMI_RANK"),
                          value("FLUX_TASK_RANK"), value("SLURM_PROCID")}),
      .job_id = id,
  };
}

uint32_t allotted_cpus_of(const Process& process) {
  // The other schedulers give only the total of all hosts. They show in the job's cpuset, if at
  // all.
  for (const std::string_view variable : {"SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK", "NCPUS"}) {
    if (const auto count = parse_integer<uint16_t>(value_in(process, variable))) return *count;
  }
  return 0;
}

}  // namespace hotline
