#include "process/job_labels.h"

#include <algorithm>
#include <initializer_list>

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

std::string first_safe_value(const Process& process, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    const auto value = process.variable(key);
    if (value && is_safe_label(*value)) return std::string(*value);
  }
  return {};
}

}  // namespace

JobLabels job_labels_of(const Process& process) {
  return {
      .job = first_safe_value(process, {"SLURM_JOB_ID", "PBS_JOBID"}),
      .rank = first_safe_value(process,
                               {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}),
  };
}

}  // namespace hotline
