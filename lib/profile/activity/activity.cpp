#include "profile/activity/activity.h"

#include <algorithm>
#include <numeric>

#include "profile/activity/activity_rules.h"
#include "profile/known_libraries.h"

namespace hotline {
namespace {

// What a stack's frames have said so far, from the root on.
struct Verdict {
  std::optional<Activity> enclosing;  // By a rule for a function and all that it calls.
  Activity innermost = Activity::Native;
};

// Of two nested activities the inner one counts, unless it ranks lower. So the collections and
// imports that a compiler causes are part of compiling.
int nesting_rank(Activity activity) {
  switch (activity) {
    case Activity::Compile:
    case Activity::Mpi:
      return 2;
    case Activity::Import:
      return 1;
    default:
      return 0;
  }
}

// Such a frame does its caller's kind of work: a pool spins in sched_yield(), Python in malloc().
bool works_for_caller(const Frame& frame) {
  return is_c_library(frame.module) || frame.module == "vdso" || frame.kind == FrameKind::Kernel ||
         frame.kind == FrameKind::Marker;
}

// What one frame does to the verdict of its callers.
class FrameEffect {
 public:
  explicit FrameEffect(const Frame& frame)
      : rule_(activity_rule_for(frame)),
        starts_thread_(frame.kind == FrameKind::Root || is_marker(frame, markers::meanwhile)),
        is_mine_(frame.mine),
        works_for_caller_(works_for_caller(frame)),
        is_kernel_(frame.kind == FrameKind::Kernel || is_marker(frame, markers::kernel)),
        is_sleep_(is_marker(frame, markers::off_cpu)) {}

  Verdict after(Verdict verdict) const {
    // A program that runs as it is imported is not importing. But a compiler does call the user's
    // code, for the types of an overload or the body of a macro.
    if (starts_thread_ || (is_mine_ && verdict.enclosing != Activity::Compile)) verdict = {};
    if (!works_for_caller_) verdict.innermost = Activity::Native;
    if (!rule_) return verdict;
    if (!rule_->covers_callees) {
      verdict.innermost = rule_->activity;
    } else if (!verdict.enclosing ||
               nesting_rank(rule_->activity) >= nesting_rank(*verdict.enclosing)) {
      verdict.enclosing = rule_->activity;
    }
    return verdict;
  }

  Activity as_leaf(const Verdict& verdict) const {
    if (is_sleep_ && verdict.enclosing.value_or(Activity::Spin) == Activity::Spin) {
      return Activity::Sleep;
    }
    if (verdict.enclosing) return *verdict.enclosing;
    const bool is_plain =
        verdict.innermost == Activity::Python || verdict.innermost == Activity::Native;
    return is_kernel_ && is_plain ? Activity::Kernel : verdict.innermost;
  }

 private:
  std::optional<ActivityRule> rule_;
  bool starts_thread_;  // The frames above it are of another thread, which only waited.
  bool is_mine_;
  bool works_for_caller_;
  bool is_kernel_;
  bool is_sleep_;
};

// Without root, time in the kernel often has only its Python line, and not the call that entered
// the kernel. A rank that waits by yielding its CPU spends most of its time there. So where nearly
// all else under a line is in MPI, that time is too.
void add_kernel_time_of_mpi(const Profile& profile, std::span<Activity> activities) {
  constexpr double nearly_all = 0.75;
  if (std::ranges::count(activities, Activity::Mpi) == 0) return;
  std::vector<StackId> line_of(profile.stack_count());
  for (size_t id = 1; id < line_of.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    const bool is_line = profile.frame(profile.leaf_of(stack)).kind == FrameKind::Interpreted;
    line_of[id] = is_line ? stack : line_of[static_cast<size_t>(profile.caller_of(stack))];
  }
  std::vector<double> surplus(line_of.size());  // Of MPI, over that share.
  for (const Profile::Entry& entry : profile.entries()) {
    const auto id = static_cast<size_t>(entry.stack);
    if (activities[id] == Activity::Kernel) continue;
    surplus[static_cast<size_t>(line_of[id])] +=
        entry.cost.weight * ((activities[id] == Activity::Mpi ? 1 : 0) - nearly_all);
  }
  for (size_t id = 1; id < line_of.size(); ++id) {
    const StackId line = line_of[id];
    if (activities[id] == Activity::Kernel && line != StackId::Empty &&
        line == profile.caller_of(static_cast<StackId>(id)) &&
        surplus[static_cast<size_t>(line)] > 0) {
      activities[id] = Activity::Mpi;
    }
  }
}

}  // namespace

std::optional<Activity> activity_named(std::string_view name) {
  const auto* const found = std::ranges::find(activity_names, name);
  if (found == activity_names.end()) return std::nullopt;
  return static_cast<Activity>(found - activity_names.begin());
}

ActivityMix& ActivityMix::operator+=(const ActivityMix& other) {
  std::ranges::transform(amounts_, other.amounts_, amounts_.begin(), std::plus());
  return *this;
}

double ActivityMix::total() const { return std::reduce(amounts_.begin(), amounts_.end()); }

std::vector<Activity> ActivityMix::ranked() const {
  std::vector<Activity> present;
  for (size_t index = 0; index < amounts_.size(); ++index) {
    if (amounts_[index] > 0) present.push_back(static_cast<Activity>(index));
  }
  std::ranges::sort(present, {}, [this](Activity each) { return std::pair(-(*this)[each], each); });
  return present;
}

Activities::Activities(const Profile& profile)
    : activities_(profile.stack_count(), Activity::Native) {
  const std::vector<FrameEffect> effects(profile.frames().begin(), profile.frames().end());
  std::vector<Verdict> verdicts(profile.stack_count());
  for (size_t id = 1; id < verdicts.size(); ++id) {
    const auto stack = static_cast<StackId>(id);
    const FrameEffect& effect = effects[static_cast<size_t>(profile.leaf_of(stack))];
    verdicts[id] = effect.after(verdicts[static_cast<size_t>(profile.caller_of(stack))]);
    activities_[id] = effect.as_leaf(verdicts[id]);
  }
  add_kernel_time_of_mpi(profile, activities_);
}

}  // namespace hotline
