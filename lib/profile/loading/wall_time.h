#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/clock.h"
#include "base/result.h"

namespace hotline {

using WallTime = std::chrono::sys_seconds;

// A time as people type it: "2h" or "1h30m" (ago), "yesterday", "05:30", "2026-12-25",
// "2026-12-25 05:30", "20261225T053000Z". Without a zone it is local.
Result<WallTime> parse_time(std::string_view text, WallTime now);

// Where --from or --to cuts: at a time, or so long after the start. Below zero, before the end.
using CutPoint = std::variant<Duration, WallTime>;
Result<CutPoint> parse_cut_point(std::string_view text, WallTime now);

// The start of the daemon's window that has this file name: "20261225T053000Z.pb.gz".
std::optional<WallTime> time_in_name(std::string_view file_name);

// "2026-12-25 05:30:00 UTC".
std::string utc_text(WallTime time);
// In local time. `format` is that of strftime().
std::string local_text(WallClock::time_point time, const char* format);

}  // namespace hotline
