#pragma once

#include <optional>
#include <string_view>

#include "profile/activity/activity.h"

namespace hotline {

// Describes frames of libraries. An empty part fits every frame.
struct FramePattern {
  std::string_view function;  // Its name without a class. A final * stands for any ending.
  std::string_view place;     // Part of its source file or module.
  std::string_view program;   // The name of its module, or of the process.

  bool matches(const Frame& frame) const;
};

struct ActivityRule {
  Activity activity;
  bool covers_callees;  // Otherwise it holds only while the function is the innermost.
  FramePattern pattern;
};

// Nothing for a frame that is plain native code.
std::optional<ActivityRule> activity_rule_for(const Frame& frame);

}  // namespace hotline
