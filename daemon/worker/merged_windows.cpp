#include "daemon/worker/merged_windows.h"

#include <vector>

#include "profile/operations/merge.h"
#include "profile/operations/rewrite.h"

namespace hotline {
namespace {

// Where every sample is of another short process, ids would keep any two from adding up.
constexpr double fewest_samples_with_an_id = 20;
constexpr int most_intervals_in_a_span = 12;

Profile without_rare_ids(const Profile& window) {
  HashMap<uint32_t, double> by_process;
  HashMap<uint32_t, double> by_thread;
  for (const Profile::Entry& entry : window.entries()) {
    const Labels& labels = window.labels(entry.labels);
    by_process[labels.pid] += entry.cost.samples;
    by_thread[labels.tid] += entry.cost.samples;
  }

  Profile result = window.without_samples();
  std::erase_if(result.processes, [&](const auto& process) {
    return by_process[process.first.pid] < fewest_samples_with_an_id;
  });
  StackCopier copier(window, result);
  std::vector<std::optional<LabelsId>> copied(window.labels_count());
  result.add_from(window, [&](const Profile::Entry& entry) -> std::optional<Profile::Key> {
    std::optional<LabelsId>& id = copied[static_cast<size_t>(entry.labels)];
    if (!id) {
      Labels labels = window.labels(entry.labels);
      if (by_process[labels.pid] < fewest_samples_with_an_id) labels.pid = 0;
      if (by_thread[labels.tid] < fewest_samples_with_an_id) labels.tid = 0;
      id = result.intern(labels);
    }
    return Profile::Key{copier.copy(entry.stack), *id};
  });
  return result;
}

}  // namespace

Result<void> MergedWindows::add(const Profile& window) {
  const bool had_times = !total_.timeline().empty();
  if (auto merged = merge(total_, without_rare_ids(window)); !merged) return merged;
  if (had_times) return {};
  // Later windows are fitted into the intervals of the first.
  Timeline timeline = total_.timeline();
  timeline.widen_to(span_ / most_intervals_in_a_span);
  total_.set_timeline(std::move(timeline));
  return {};
}

}  // namespace hotline
