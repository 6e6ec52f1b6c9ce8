#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"

// The Process message, a private field of our pprof files. Its times count from `start`.
namespace hotline::pprof {

std::string encode_usage(const Labels& process, const ProcessUsage& usage,
                         WallClock::time_point start);

// Bytes that are not valid protobuf throw, as in pprof_message.h.
std::pair<Labels, ProcessUsage> decode_usage(std::string_view message, WallClock::time_point start);

}  // namespace hotline::pprof
