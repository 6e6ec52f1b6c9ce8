#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "profile/profile.h"

// The Timeline message, a private field of our pprof files. Its cells refer to the file's samples
// by position, and have one number for each sample type, as the samples do.
namespace hotline::pprof {

using ValueEncoder = std::function<std::span<const uint64_t>(const Values&)>;
using ValueDecoder = std::function<Values(std::span<const double>)>;

// `sample_of_entry` says where in the file each entry of the profile is.
std::string encode_timeline(const Timeline& timeline, std::span<const uint32_t> sample_of_entry,
                            const ValueEncoder& encode);

// `entry_of_sample` says which entry of `profile` each sample of the file went into, if any.
// Bytes that are not valid protobuf throw, as in pprof_message.h.
Result<Timeline> decode_timeline(std::string_view message, const Profile& profile,
                                 std::span<const std::optional<uint32_t>> entry_of_sample,
                                 size_t sample_types, int64_t most_intervals,
                                 const ValueDecoder& decode);

}  // namespace hotline::pprof
