#include "report/threads/balance.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/text.h"
#include "report/text_style.h"

namespace hotline {
namespace {

using WeightByName = std::map<std::string, double>;

double sum_of(const WeightByName& weights) {
  double sum = 0;
  for (const auto& [name, weight] : weights) sum += weight;
  return sum;
}

std::string comparison_text(const WeightByName& weights, std::string_view noun) {
  const auto& [busiest, most] =
      *std::ranges::max_element(weights, {}, &WeightByName::value_type::second);
  const auto count = static_cast<double>(weights.size());
  return fmt::format("{} {} has {:.2f} times the mean of {}", capitalised(noun), printable(busiest),
                     most / (sum_of(weights) / count), counted(count, noun));
}

// What a running thread works on: the user's innermost function, or else the innermost module.
// The frames before [meanwhile] are another thread's, and say nothing about this one's work.
std::string work_in(const Profile& profile, StackId stack) {
  std::string module;
  for (; stack != StackId::Empty; stack = profile.caller_of(stack)) {
    const Frame& frame = profile.frame(profile.leaf_of(stack));
    if (frame.mine) return frame_text(function_of(frame));
    if (is_marker(frame, markers::meanwhile)) break;
    if (module.empty() && frame.kind != FrameKind::Kernel) {
      module = frame.module.empty() ? frame.file : frame.module;
    }
  }
  return module;
}

// Threads that each spend a fair part of their running time on the same work.
struct Peers {
  WeightByName running_time;  // By thread, whatever it ran.
  double weight_of_work = 0;
};

std::map<std::string, Peers> peers_by_work(const Profile& profile) {
  constexpr double least_share_of_thread = 0.1;
  std::map<std::string, WeightByName> work_by_thread;
  for (const Profile::Entry& entry : profile.entries()) {
    const std::string thread = value_of(Label::Thread, profile.labels(entry.labels));
    if (thread.empty() || entry.cost.weight == 0 || is_asleep(profile, entry.stack)) continue;
    work_by_thread[thread][work_in(profile, entry.stack)] += entry.cost.weight;
  }
  std::map<std::string, Peers> teams;
  for (const auto& [thread, works] : work_by_thread) {
    const double running_time = sum_of(works);
    for (const auto& [work, weight] : works) {
      if (work.empty() || weight < least_share_of_thread * running_time) continue;
      teams[work].running_time[thread] = running_time;
      teams[work].weight_of_work += weight;
    }
  }
  return teams;
}

double running_time_of(const Profile& profile) {
  double weight = 0;
  for (const Profile::Entry& entry : profile.entries()) {
    if (!is_asleep(profile, entry.stack)) weight += entry.cost.weight;
  }
  return weight;
}

std::string thread_imbalance_text(const Profile& profile) {
  // Below this it is the start of a pool that is never used, or the like.
  constexpr double least_share_of_run = 0.05;
  const double least_weight = least_share_of_run * running_time_of(profile);
  std::map<std::string, Peers> teams = peers_by_work(profile);
  std::erase_if(teams, [&](const auto& team) {
    return team.second.running_time.size() < 2 || team.second.weight_of_work < least_weight;
  });
  if (teams.empty()) return "No two threads share much work, so none are compared.\n";
  const auto& [work, team] = *std::ranges::max_element(
      teams, {}, [](const auto& each) { return each.second.weight_of_work; });
  return fmt::format("{} that share work in {}{}.\n", comparison_text(team.running_time, "thread"),
                     printable(work), profile.metadata.wall ? ", not counting sleep" : "");
}

}  // namespace

std::string imbalance_text(const Profile& profile, std::span<const Row> rows, Label label) {
  WeightByName weights;
  for (const Row& row : rows) {
    if (row.frame.kind != FrameKind::Marker) weights[row.text] = row.own;
  }
  if (weights.size() < 2) return {};
  if (label == Label::Thread) return thread_imbalance_text(profile);
  return comparison_text(weights, name_of(label)) + ".\n";
}

}  // namespace hotline
