#pragma once

#include <span>
#include <string>

#include "report/rows.h"

namespace hotline {

// {"samples": N, "rows": [{"name": "", "file": "", "line": 0, "own": N, "total": N}]}
std::string to_json(const Profile& profile, std::span<const Row> rows);

}  // namespace hotline
