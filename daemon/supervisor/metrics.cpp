#include "daemon/supervisor/metrics.h"

#include "base/atomic_file.h"
#include "daemon/storage/trusted_path.h"

namespace hotline {
namespace {

std::string prometheus_text(const Metrics& metrics) {
  std::string text;
  const auto add = [&](std::string_view name, auto value, std::string_view help) {
    text += fmt::format("# HELP hotlined_{0} {1}\n# TYPE hotlined_{0} {2}\nhotlined_{0} {3}\n",
                        name, help, name.ends_with("_total") ? "counter" : "gauge", value);
  };
  add("samples_total", metrics.samples, "Samples in the windows that have closed.");
  add("lost_records_total", metrics.lost_records, "Records lost because a ring was full.");
  add("windows_total", metrics.windows, "Pairs of profile files written.");
  add("write_errors_total", metrics.write_errors, "Pairs of profile files not written.");
  add("worker_failures_total", metrics.worker_failures, "Workers that crashed or were killed.");
  add("refused_requests_total", metrics.refused_requests, "Requests over a limit, or malformed.");
  add("cpu_seconds_total", metrics.cpu_seconds, "CPU time of the supervisor and its workers.");
  add("processes", metrics.processes, "Selected processes that are being profiled.");
  add("workers", metrics.workers, "Users who have a worker.");
  add("sessions", metrics.sessions, "Runs of hotline record and top that go through the daemon.");
  add("slowed_users", metrics.slowed_users, "Users whose rate the CPU budget has lowered.");
  add("stored_bytes", metrics.stored_bytes, "Size of the profiles that are kept.");
  return text;
}

}  // namespace

Result<void> write_metrics(const Metrics& metrics, const std::string& path) {
  const auto place = locate_configured_file(path);
  if (!place) return place.error();
  return replace_file_at(place->folder.get(), place->name, prometheus_text(metrics), 0644);
}

}  // namespace hotline
