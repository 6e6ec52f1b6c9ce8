#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "profile/operations/time_span.h"
#include "report/findings/finding.h"
#include "report/source/user_lines.h"

namespace hotline {

// Seconds, by whatever has spent them.
template <class Key>
class Tally {
 public:
  void add(const Key& key, double seconds) {
    by_key_[key] += seconds;
    total_ += seconds;
  }

  double total() const { return total_; }
  const std::map<Key, double>& by_key() const { return by_key_; }
  double of(const Key& key) const {
    const auto found = by_key_.find(key);
    return found != by_key_.end() ? found->second : 0;
  }
  // The heaviest first.
  std::vector<Key> ranked() const {
    std::vector<Key> keys;
    keys.reserve(by_key_.size());
    for (const auto& [key, seconds] : by_key_) keys.push_back(key);
    std::ranges::sort(keys, {}, [this](const Key& key) { return std::pair(-of(key), key); });
    return keys;
  }
  Key heaviest() const {
    const auto found =
        std::ranges::max_element(by_key_, {}, [](auto& each) { return each.second; });
    return found != by_key_.end() ? found->first : Key();
  }

 private:
  std::map<Key, double> by_key_;
  double total_ = 0;
};

// By the user's line, if there is one.
using LineTally = Tally<std::optional<FrameId>>;

// One stack on one thread, as the rules see it.
struct Spent {
  StackId stack;
  LabelsId labels;
  Activity activity;
  std::optional<FrameId> line;
  double seconds = 0;  // Those that no finding has claimed yet.
};

// A profile, prepared for the rules that make findings. They take turns, and each claims the time
// that it explains, so that one cause is not reported under two names.
class Evidence {
 public:
  using Test = std::function<bool(const Spent&)>;

  // No finding is smaller than this share of the run.
  static constexpr double least_share = 0.05;
  // Nobody changes a program for less, and every interpreter takes a good part of that to start.
  static constexpr double least_seconds = 0.3;

  explicit Evidence(const Profile& profile);

  const Profile& profile() const { return profile_; }
  const UserLines& lines() const { return lines_; }
  const Seconds& seconds() const { return seconds_; }
  const ActivityMix& activities() const { return activities_; }
  // One for each entry of the profile.
  std::span<const Spent> spent() const { return spent_; }
  const Frame& leaf_of(StackId stack) const { return profile_.frame(profile_.leaf_of(stack)); }

  LineTally tally(const Test& is_wanted) const;
  // By the name that `name_of` gives the outermost frame that has one.
  Tally<std::string> tally_by_name(const Test& is_wanted,
                                   const std::function<std::string(const Frame&)>& name_of) const;
  Test through(const std::function<bool(const Frame&)>& is_wanted) const;

  // Takes up to this many seconds from what fits, evenly. Returns how many it found.
  double claim(const Test& is_wanted, double seconds);
  // The seconds of idle cores that findings have claimed. No sample shows those.
  double claimed_idle_seconds = 0;

  // Whether this is worth a finding: at least `share` of the run, with enough samples to be sure of
  // that. `idle_seconds` is the part of it that is in no sample.
  bool is_enough(double seconds, double share = least_share, double idle_seconds = 0) const;
  // Without its text and advice.
  Finding finding(std::string_view kind, const LineTally& blame, double seconds,
                  double idle_seconds = 0) const;

 private:
  const Profile& profile_;
  UserLines lines_{profile_};
  Seconds seconds_{profile_};
  ActivityMix activities_;
  std::vector<Spent> spent_;
};

inline Evidence::Test is(Activity activity) {
  return [activity](const Spent& spent) { return spent.activity == activity; };
}

inline Evidence::Test both(Evidence::Test one, Evidence::Test other) {
  return [one = std::move(one), other = std::move(other)](const Spent& spent) {
    return one(spent) && other(spent);
  };
}

// "numpy" for a frame of site-packages/numpy/linalg.py. Empty for code that is in no such package.
std::string package_of(const Frame& frame);

// "a, b and 3 more", the heaviest first.
std::string names_text(const Tally<std::string>& names);

}  // namespace hotline
