#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"
#include "report/outline.h"
#include "report/text_style.h"

namespace hotline {

using FrameTest = std::function<bool(const Frame&)>;

struct CallersQuery {
  FrameTest matches;
  double min_share = 0;  // Of the matching samples; lighter callers are left out.
  size_t max_depth = 1;
};

// Who leads to the matching frames. Each sample counts once, at its innermost match.
struct Callers {
  double weight = 0;  // Of the matching samples.
  // An upside-down call tree. Depth 0 is the user's line nearest to the match, and below it come
  // the user's lines further out. Where a stack has none of those, all its frames take their place.
  std::vector<Branch> outline;
};

Callers find_callers(const Profile& profile, const CallersQuery& query);

// What goes before a caller: "from ", or "[meanwhile] under " if it only waited.
std::string_view relation_text(const Step& caller);

// The heaviest few of the matching functions, so that a pattern that caught too much shows it.
std::string matches_text(const Profile& profile, const FrameTest& matches, const TextStyle& style);

// The outline with shares of the matching samples and of all, and the text of the nearest lines.
std::string callers_text(const Profile& profile, const Callers& callers, const TextStyle& style);

}  // namespace hotline
