#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/activity/activity.h"
#include "profile/label.h"
#include "profile/operations/pattern.h"
#include "profile/ownership/owner_overrides.h"
#include "profile/profile.h"

namespace hotline {

// The filters that every reading command takes. Of several patterns in a list, any may match.
struct Filter {
  bool mine = false;
  std::vector<Pattern> only;
  std::vector<Pattern> hide;
  std::vector<Pattern> focus;  // Sees the frames that the others remove.
  // These two remove stacks before the others apply, so that shares are of the rest.
  std::vector<Pattern> drop;
  std::vector<Activity> without;
  // For views that judge whole stacks: frames that do not pass stay, but are no longer the user's.
  bool only_disowns = false;
  // Frames that match stay whole whatever the rest says: the ones that `callers` is asked about.
  std::optional<Pattern> spare;
  bool no_lines = false;
  std::vector<Label> split;
  bool splits_by_activity = false;
  // New names of source files. The patterns see the old ones.
  std::map<std::string, std::string> renamed_files;
  OwnerOverrides owners;  // Applied before all the rest.

  // Whether the frame passes `mine`, `only` and `hide`.
  bool keeps(const Frame& frame) const;
  bool removes_frames() const { return mine || !only.empty() || !hide.empty(); }
  bool changes_nothing() const;
};

// The process name stays at the root unless it is hidden. A stack of which nothing passes ends in
// markers::filtered, and the stacks out of focus move to Profile::out_of_focus: the whole stays.
//
// Without markers::meanwhile, a line that waited would seem to call what ran during its wait. So
// the marker stays unless it is hidden, and then the frames of the thread that waited go with it.
Profile filtered(const Profile& profile, const Filter& filter);

}  // namespace hotline
