#pragma once

#include <optional>
#include <vector>

#include "profile/ownership/owner_overrides.h"
#include "profile/profile.h"

namespace hotline {

// With --wall every thread weighs as much as the run is long, so a library's sleeping threads can
// dwarf the user's program. A thread is idle if it spends nine tenths of its time asleep with none
// of the user's code on its stack. The result lacks that sleep, and counts it in
// Metadata::set_aside. There is none if no thread is idle, or if nothing else would be left.
//
// Call this before any filter that removes frames or stacks.
std::optional<Profile> without_idle_threads(const Profile& profile,
                                            const OwnerOverrides& owners = {});

// The parts of that rule, for a view that applies it to spans of the run. Both lists are by entry.
struct IdleEntries {
  static constexpr double least_share = 0.9;  // Of a thread's time.

  // A gap in a stack may hide the user's code, so sleep behind one makes no thread idle. But it is
  // set aside with the rest of an idle thread's: each has some from the moment of an attach.
  enum class Sleep : uint8_t { Other, Library, BehindGap };

  std::vector<Sleep> sleep;
  std::vector<bool> is_set_aside;
  size_t thread_count = 0;
};
IdleEntries idle_entries_of(const Profile& profile, const OwnerOverrides& owners = {});

}  // namespace hotline
