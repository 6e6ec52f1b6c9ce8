#include "report/ipc.h"

#include <fmt/core.h>

namespace hotline {
namespace {

// Empty if the event was not sampled.
std::function<Cost(const Values&)> reader_of(const Profile& profile, const std::string& event) {
  if (profile.metadata.event == event) return [](const Values& values) { return values.cost; };
  const std::optional<size_t> weight = profile.index_of({event, "count"});
  const std::optional<size_t> samples = profile.index_of(samples_column_of(event));
  if (!weight || !samples) return {};
  return [weight = *weight, samples = *samples](const Values& values) {
    return Cost{values.extra[samples], values.extra[weight]};
  };
}

}  // namespace

InstructionsPerCycle::InstructionsPerCycle(const Profile& profile)
    : profile_(profile),
      cycles_(reader_of(profile, "cycles")),
      instructions_(reader_of(profile, "instructions")) {}

std::optional<double> InstructionsPerCycle::through(
    const std::function<bool(const Frame&)>& is_wanted) const {
  if (!is_known()) return std::nullopt;
  const std::vector<bool> is_through = stacks_through(profile_, is_wanted);
  Cost cycles;
  Cost instructions;
  for (const Profile::Entry& entry : profile_.entries()) {
    if (!is_through[static_cast<size_t>(entry.stack)]) continue;
    const Values values = profile_.values_of(entry);
    // The cycles of [kernel] are inferred from time, and no instructions were counted for them.
    if (is_marker(profile_.frame(profile_.leaf_of(entry.stack)), markers::kernel)) continue;
    cycles += cycles_(values);
    instructions += instructions_(values);
  }
  if (std::min(cycles.samples, instructions.samples) < least_samples || cycles.weight <= 0) {
    return std::nullopt;
  }
  return instructions.weight / cycles.weight;
}

std::string InstructionsPerCycle::text_through(
    const std::function<bool(const Frame&)>& is_wanted) const {
  const std::optional<double> ratio = through(is_wanted);
  return ratio ? fmt::format("{:.2f}", *ratio) : "";
}

}  // namespace hotline
