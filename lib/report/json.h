#pragma once

#include <span>
#include <string>

#include <nlohmann/json.hpp>

#include "profile/activity/activity.h"
#include "report/rows.h"

namespace hotline {

using Json = nlohmann::ordered_json;

// To six decimals, which is finer than any sampling.
double rounded(double number);
// {"name": "", "file": "", "line": 0}
Json frame_json(const Frame& frame);
// {"compile": 0.62, "native": 0.38}, the heaviest first.
Json shares_json(const ActivityMix& activities);

// {"samples": N, "rows": [{"name": "", "file": "", "line": 0, "own": N, "total": N}]}
std::string to_json(const Profile& profile, std::span<const Row> rows);

}  // namespace hotline
