#pragma once

#include <functional>
#include <optional>
#include <string>

#include "profile/profile.h"

namespace hotline {

// Instructions per cycle, in a profile that has samples of both.
class InstructionsPerCycle {
 public:
  // With so many samples of each event, chance moves a ratio by about 14%.
  static constexpr double least_samples = 100;

  explicit InstructionsPerCycle(const Profile& profile);

  bool is_known() const { return cycles_ && instructions_; }
  // Of the stacks through a wanted frame. Nothing if they have too few samples.
  std::optional<double> through(const std::function<bool(const Frame&)>& is_wanted) const;
  // The same as "1.25", or empty.
  std::string text_through(const std::function<bool(const Frame&)>& is_wanted) const;

 private:
  using Reader = std::function<Cost(const Values&)>;

  const Profile& profile_;
  Reader cycles_;
  Reader instructions_;
};

}  // namespace hotline
