#include "report/findings/rules/loop_causes.h"
#include "report/findings/rules/rules.h"

namespace hotline {

std::vector<Finding> find_scalar_loops(const Evidence& evidence) {
  const Profile& profile = evidence.profile();
  // A line has several loops if it is compiled for several types, or inlined in several places.
  LineTally lines;
  std::map<FrameId, LoopVerdict> verdicts;  // Of each line's heaviest loop.
  const SameText same_text(profile);
  for (const SampledLoop& loop : sampled_loops_of(profile)) {
    const Frame& frame = profile.frame(loop.line);
    if (!frame.mine) continue;
    if (std::optional<LoopVerdict> verdict = judge_loop(loop, frame)) {
      lines.add(same_text(loop.line), loop.weight * evidence.seconds().per_weight());
      verdicts.try_emplace(same_text(loop.line), std::move(*verdict));
    }
  }
  std::vector<Finding> findings;
  for (auto& [line, verdict] : verdicts) {
    if (!evidence.is_enough(lines.of(line))) continue;
    Finding& finding = findings.emplace_back(evidence.finding("scalar-loop", {}, lines.of(line)));
    finding.line = line;
    finding.text = std::move(verdict.text);
    finding.advice = std::move(verdict.advice);
  }
  return findings;
}

}  // namespace hotline
