#include "report/findings/explanation.h"

#include <algorithm>

#include "report/findings/rules/rules.h"

namespace hotline {

Explanation explain(const Profile& profile) {
  Evidence evidence(profile);
  const Cores cores(evidence);
  Explanation explanation{.seconds = seconds_in(profile.metadata.duration),
                          .cores_allowed = cores.allowed(),
                          .activities = evidence.activities(),
                          .only_loads_cache = only_loads_cache(evidence),
                          .collects_at_exit = collects_at_exit(evidence)};
  if (explanation.seconds > 0 && evidence.seconds().are_known()) {
    const auto is_running = [&](const Spent& spent) { return !is_asleep(profile, spent.stack); };
    explanation.cores_used = evidence.tally(is_running).total() / explanation.seconds;
  }

  std::vector<Finding>& findings = explanation.findings;
  const auto add = [&](MaybeFinding finding) {
    if (finding) findings.push_back(std::move(*finding));
  };
  // A cause comes before its symptoms, as each rule sees only the time that those before have left.
  add(find_compiling(evidence));
  add(find_importing(evidence));
  add(find_collecting(evidence));
  add(find_oversubscription(evidence, cores));
  add(find_gil_contention(evidence, cores));
  add(find_rank_imbalance(evidence, cores));
  add(find_thread_imbalance(evidence, cores));
  add(find_idle_cores(evidence, cores));
  add(find_spinning(evidence, cores));
  add(find_communication(evidence));
  add(find_dispatch(evidence));
  add(find_callbacks(evidence));
  add(find_interpreted_loops(evidence));
  add(find_interpreted_libraries(evidence));
  add(find_temporaries(evidence));
  add(find_system_calls(evidence));
  add(find_file_waits(evidence));
  std::ranges::for_each(find_scalar_loops(evidence), add);
  add(find_memory_growth(evidence));
  std::ranges::sort(findings, {},
                    [](const Finding& each) { return std::pair(-each.share, each.kind); });
  return explanation;
}

}  // namespace hotline
