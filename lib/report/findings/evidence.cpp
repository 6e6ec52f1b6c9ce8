#include "report/findings/evidence.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/text.h"

namespace hotline {

Evidence::Evidence(const Profile& profile) : profile_(profile) {
  const Activities activities(profile);
  spent_.reserve(profile.entries().size());
  for (const Profile::Entry& entry : profile.entries()) {
    const Spent& spent =
        spent_.emplace_back(Spent{entry.stack, entry.labels, activities[entry.stack],
                                  lines_[entry.stack], seconds_.of(profile.values_of(entry))});
    activities_[spent.activity] += spent.seconds;
  }
}

LineTally Evidence::tally(const Test& is_wanted) const {
  LineTally tally;
  for (const Spent& spent : spent_) {
    if (spent.seconds > 0 && is_wanted(spent)) tally.add(spent.line, spent.seconds);
  }
  return tally;
}

Tally<std::string> Evidence::tally_by_name(
    const Test& is_wanted, const std::function<std::string(const Frame&)>& name_of) const {
  std::vector<std::string> names;
  names.reserve(profile_.frames().size());
  for (const Frame& frame : profile_.frames()) names.push_back(name_of(frame));
  // Only what the user's innermost line has called counts.
  std::vector<const std::string*> name_of_stack(profile_.stack_count());
  for (size_t id = 1; id < name_of_stack.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    if (lines_.node_of(stack) == stack) continue;
    const std::string* const outer = name_of_stack[static_cast<size_t>(profile_.caller_of(stack))];
    const std::string& own = names[static_cast<size_t>(profile_.leaf_of(stack))];
    name_of_stack[id] = outer != nullptr || own.empty() ? outer : &own;
  }
  Tally<std::string> tally;
  for (const Spent& spent : spent_) {
    const std::string* const name = name_of_stack[static_cast<size_t>(spent.stack)];
    if (name != nullptr && spent.seconds > 0 && is_wanted(spent)) tally.add(*name, spent.seconds);
  }
  return tally;
}

Evidence::Test Evidence::through(const std::function<bool(const Frame&)>& is_wanted) const {
  return [stacks = stacks_through(profile_, is_wanted)](const Spent& spent) -> bool {
    return stacks[static_cast<size_t>(spent.stack)];
  };
}

double Evidence::claim(const Test& is_wanted, double seconds) {
  const double available = tally(is_wanted).total();
  if (available == 0) return 0;
  const double claimed = std::min(seconds, available);
  for (Spent& spent : spent_) {
    if (is_wanted(spent)) spent.seconds *= 1 - claimed / available;
  }
  return claimed;
}

bool Evidence::is_enough(double seconds, double share, double idle_seconds) const {
  constexpr double least_samples = 50;
  const double samples = seconds / seconds_.per_sample();
  if (!(samples >= least_samples) || (seconds_.are_known() && seconds < least_seconds))
    return false;
  const double at_least = seconds * (1 - 2 / std::sqrt(samples));
  return at_least >= share * (activities_.total() + idle_seconds);
}

Finding Evidence::finding(std::string_view kind, const LineTally& blame, double seconds,
                          double idle_seconds) const {
  // A few stray samples do not make a line the cause.
  constexpr double least_blame = 0.02;
  Finding finding{.kind = std::string(kind),
                  .seconds = seconds,
                  .share = std::min(1.0, seconds / (activities_.total() + idle_seconds))};
  for (const std::optional<FrameId>& line : blame.ranked()) {
    if (!finding.line && blame.of(line) >= least_blame * blame.total()) finding.line = line;
  }
  return finding;
}

std::string package_of(const Frame& frame) {
  std::string_view path = frame.file;
  if (!consume_prefix(path, "site-packages/")) return {};
  std::string_view package = take_until(path, '/');
  consume_suffix(package, ".py");
  return std::string(package);
}

std::string names_text(const Tally<std::string>& names) {
  constexpr size_t most_names = 3;
  std::vector<std::string> parts = names.ranked();
  std::erase_if(parts, [&](const std::string& name) {
    return names.of(name) < names.of(names.heaviest()) / 20;
  });
  parts.resize(std::min(parts.size(), most_names));
  if (const size_t others = names.by_key().size() - parts.size(); others > 0) {
    parts.push_back(fmt::format("{} more", others));
  }
  if (parts.size() < 2) return printable(parts.empty() ? "" : parts[0]);
  return printable(
      fmt::format("{} and {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back()));
}

}  // namespace hotline
