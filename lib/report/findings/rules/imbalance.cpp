#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/core.h>

#include "base/text.h"
#include "profile/label.h"
#include "report/findings/rules/rules.h"

namespace hotline {
namespace {

// The work of those who must wait for each other, by their name.
using Team = std::map<std::string, LineTally>;

// How long the members of teams waited for the one with the most work.
struct Lateness {
  double seconds = 0;
  LineTally blame;          // What the late ones ran beyond what the others did.
  Tally<std::string> late;  // Who they were.

  void add(const Team& team, double per_sample) {
    if (team.size() < 2) return;
    const auto size = static_cast<double>(team.size());
    LineTally all;
    for (const LineTally& work : team | std::views::values) {
      for (const auto& [line, spent] : work.by_key()) all.add(line, spent);
    }
    const auto& [name, most] = *std::ranges::max_element(
        team, {}, [](const auto& member) { return member.second.total(); });
    // Of a thousand equal members, chance puts one over three standard errors ahead.
    const double mean = all.total() / size;
    const double standard_error = std::sqrt(mean * per_sample * (1 - 1 / size));
    if (most.total() - mean < 4 * standard_error) return;
    const double waited = size * (most.total() - mean);
    seconds += waited;
    late.add(name, waited);
    for (const auto& [line, spent] : most.by_key())
      blame.add(line, std::max(0.0, spent - all.of(line) / size));
  }
};

// Compares the ranks of each job.
class RankTeams {
 public:
  explicit RankTeams(const Profile& profile) : profile_(profile), work_(profile.labels_count()) {}

  void add(const Spent& spent, double seconds) {
    const Labels& labels = profile_.labels(spent.labels);
    if (labels.rank.empty()) return;
    LineTally*& work = work_[static_cast<size_t>(spent.labels)];
    if (work == nullptr) work = &jobs_[labels.job][labels.rank];
    if (is_work(spent)) work->add(spent.line, seconds);
  }

  void compare(double per_sample, Lateness& lateness) const {
    for (const Team& team : jobs_ | std::views::values) lateness.add(team, per_sample);
  }

 private:
  const Profile& profile_;
  std::map<std::string_view, Team> jobs_;
  std::vector<LineTally*> work_;  // By LabelsId.
};

Lateness lateness_in_whole_run(const Evidence& evidence) {
  RankTeams teams(evidence.profile());
  for (const Spent& spent : evidence.spent()) teams.add(spent, spent.seconds);
  Lateness lateness;
  teams.compare(evidence.seconds().per_sample(), lateness);
  return lateness;
}

Lateness lateness_in_stretches(const Evidence& evidence, const Cores& cores) {
  constexpr size_t slices_in_a_stretch = 4;
  Lateness lateness;
  for (size_t first = 0; first < cores.slice_count(); first += slices_in_a_stretch) {
    RankTeams teams(evidence.profile());
    for (const Allocation& allocation : cores.allocations()) {
      for (const Allocation::Slice& slice :
           allocation.slices | std::views::drop(first) | std::views::take(slices_in_a_stretch)) {
        for (const auto& [spent, seconds] : slice.parts) teams.add(*spent, seconds);
      }
    }
    teams.compare(cores.seconds_per_sample(), lateness);
  }
  return lateness;
}

// Threads are a team if they start on the same function of the user's at about the same time.
class ThreadTeams {
 public:
  ThreadTeams(const Evidence& evidence, const Tasks& tasks, const Allocation& allocation)
      : profile_(evidence.profile()), tasks_(tasks) {
    for (size_t index = 0; index < allocation.slices.size(); ++index) {
      for (const auto& [spent, seconds] : allocation.slices[index].parts)
        add(*spent, seconds, index);
    }
  }

  auto teams() const { return teams_ | std::views::values | std::views::transform(&Members::team); }

 private:
  struct Members {
    Team team;
    size_t first_slice = 0;
  };

  void add(const Spent& spent, double seconds, size_t slice) {
    const std::optional<FrameId> task = tasks_(spent);
    if (!task || spent.seconds == 0) return;
    const Labels& labels = profile_.labels(spent.labels);
    const Frame& function = profile_.frame(*task);
    auto& [team, first_slice] = teams_[{labels.rank, function.file, function.name}];
    if (team.empty()) first_slice = slice;
    const std::string name = value_of(Label::Thread, labels);
    if (team.contains(name) || slice <= first_slice + 1) team[name].add(spent.line, seconds);
  }

  const Profile& profile_;
  const Tasks& tasks_;
  std::map<std::array<std::string_view, 3>, Members> teams_;
};

// Those who wait either spin, which shows as `activity`, or sleep and leave their cores idle.
MaybeFinding imbalance_finding(Evidence& evidence, const Lateness& lateness, Activity activity) {
  const double spinning = std::min(lateness.seconds, evidence.tally(is(activity)).total());
  const double idle = spinning > 0.8 * lateness.seconds ? 0 : lateness.seconds - spinning;
  if (!evidence.is_enough(spinning + idle, Evidence::least_share, idle)) return {};
  evidence.claim(is(activity), spinning);
  evidence.claimed_idle_seconds += idle;
  return evidence.finding("imbalance", lateness.blame, spinning + idle,
                          evidence.profile().metadata.wall ? 0 : idle);
}

}  // namespace

MaybeFinding find_rank_imbalance(Evidence& evidence, const Cores& cores) {
  // Tasks that never call MPI do not wait for each other.
  if (evidence.tally(is(Activity::Mpi)).total() <= evidence.activities()[Activity::Mpi] / 2)
    return {};
  // The whole run shows a slight imbalance best, and short stretches one that moves between ranks.
  const Lateness whole = lateness_in_whole_run(evidence);
  const Lateness moving = lateness_in_stretches(evidence, cores);
  const Lateness& lateness = moving.seconds > 1.2 * whole.seconds ? moving : whole;
  MaybeFinding finding = imbalance_finding(evidence, lateness, Activity::Mpi);
  if (!finding) return {};
  finding->text =
      fmt::format("Ranks wait in MPI for rank{} {}, which {} still running this line.",
                  lateness.late.by_key().size() == 1 ? "" : "s", names_text(lateness.late),
                  lateness.late.by_key().size() == 1 ? "is" : "are");
  finding->advice =
      "Divide this line's work more evenly. `hotline timeline --split rank` shows who waits when.";
  return finding;
}

MaybeFinding find_thread_imbalance(Evidence& evidence, const Cores& cores) {
  const Tasks tasks(evidence);
  Lateness lateness;
  for (const Allocation& allocation : cores.allocations()) {
    const ThreadTeams threads(evidence, tasks, allocation);
    for (const Team& team : threads.teams()) {
      // With more threads than cores, one that ends early leaves no core idle.
      if (static_cast<double>(team.size()) <= allocation.cores)
        lateness.add(team, cores.seconds_per_sample());
    }
  }
  MaybeFinding finding = imbalance_finding(evidence, lateness, Activity::Spin);
  if (!finding) return {};
  finding->text =
      fmt::format("Threads or workers have run out of work while {} is still running this line.",
                  printable(lateness.late.heaviest()));
  finding->advice =
      "Hand the work out in smaller pieces: schedule(dynamic) in OpenMP, or more and smaller tasks "
      "for a pool.";
  return finding;
}

}  // namespace hotline
