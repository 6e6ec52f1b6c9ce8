#include "profile/operations/idle_threads.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "profile/operations/rewrite.h"

namespace hotline {
namespace {

// Without the name, which a thread may change.
using ThreadId = std::tuple<std::string_view, uint32_t, uint32_t>;

ThreadId thread_of(const Labels& labels) { return {labels.host, labels.pid, labels.tid}; }

// Finds the entries that are sleep with nothing of the user's behind it.
class LibrarySleep {
 public:
  LibrarySleep(const Profile& profile, const OwnerOverrides& owners) : profile_(profile) {
    matters_ = stacks_through(profile, [&](Frame frame) {
      owners.apply_to(frame);
      has_user_code_ |= frame.mine;
      return frame.mine || is_marker(frame, markers::gil);  // Who waits for the GIL has work.
    });
    has_gap_ = stacks_through(profile, [](const Frame& frame) {
      return is_marker(frame, markers::truncated) ||
             is_marker(frame, markers::unknown_python_caller);
    });
  }

  IdleEntries::Sleep of(const Profile::Entry& entry) const {
    using enum IdleEntries::Sleep;
    const Labels& labels = profile_.labels(entry.labels);
    // Where no code is the user's, the main threads are what they came to see.
    if (labels.tid == 0 || (labels.tid == labels.pid && !has_user_code_)) return Other;
    const auto stack = static_cast<size_t>(entry.stack);
    if (!is_asleep(profile_, entry.stack) || matters_[stack]) return Other;
    return has_gap_[stack] ? BehindGap : Library;
  }

 private:
  const Profile& profile_;
  std::vector<bool> matters_;  // By StackId, like the next.
  std::vector<bool> has_gap_;
  bool has_user_code_ = false;
};

}  // namespace

IdleEntries idle_entries_of(const Profile& profile, const OwnerOverrides& owners) {
  const std::span<const Profile::Entry> entries = profile.entries();
  IdleEntries idle{std::vector<IdleEntries::Sleep>(entries.size()),
                   std::vector<bool>(entries.size())};
  if (!profile.metadata.wall || profile.out_of_focus.weight > 0) return idle;
  const LibrarySleep sleep(profile, owners);

  struct Times {
    double all = 0;
    double asleep = 0;

    bool is_idle() const { return asleep > 0 && asleep >= IdleEntries::least_share * all; }
  };
  std::map<ThreadId, Times> threads;
  for (size_t i = 0; i < entries.size(); ++i) {
    Times& times = threads[thread_of(profile.labels(entries[i].labels))];
    times.all += entries[i].cost.weight;
    idle.sleep[i] = sleep.of(entries[i]);
    if (idle.sleep[i] == IdleEntries::Sleep::Library) times.asleep += entries[i].cost.weight;
  }
  const size_t idle_count =
      std::ranges::count_if(threads, [](const auto& thread) { return thread.second.is_idle(); });
  if (idle_count == threads.size()) return idle;

  idle.thread_count = idle_count;
  for (size_t i = 0; i < entries.size(); ++i) {
    idle.is_set_aside[i] = idle.sleep[i] != IdleEntries::Sleep::Other &&
                           threads[thread_of(profile.labels(entries[i].labels))].is_idle();
  }
  return idle;
}

std::optional<Profile> without_idle_threads(const Profile& profile, const OwnerOverrides& owners) {
  const IdleEntries idle = idle_entries_of(profile, owners);
  if (idle.thread_count == 0) return std::nullopt;

  Profile rest = profile.without_samples();
  IdleThreads& set_aside = rest.metadata.set_aside;
  set_aside.count += idle.thread_count;
  StackCopier copier(profile, rest);
  rest.add_from(profile, [&](const Profile::Entry& entry) -> std::optional<Profile::Key> {
    if (!idle.is_set_aside[&entry - profile.entries().data()]) return copier.copy(entry);
    set_aside.sleep += entry.cost;
    return std::nullopt;
  });
  return rest;
}

}  // namespace hotline
