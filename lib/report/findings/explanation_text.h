#pragma once

#include <string>

#include "report/findings/finding.h"
#include "report/json.h"
#include "report/text_style.h"

namespace hotline {

// "86% compiling, 9% importing, 5% native code".
std::string activities_text(const Explanation& explanation);

// The activities, the cores and all findings, for `hotline explain`.
std::string explanation_text(const Profile& profile, const Explanation& explanation,
                             const TextStyle& style);
// Two lines, for where there is little room.
std::string brief_finding_text(const Profile& profile, const Finding& finding,
                               const TextStyle& style);
Json explanation_json(const Profile& profile, const Explanation& explanation);

}  // namespace hotline
