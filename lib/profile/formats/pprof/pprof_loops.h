#pragma once

#include <string>
#include <string_view>

#include "profile/loops.h"

// The Loops message, a private field of our pprof files.
namespace hotline::pprof {

// Empty if there is nothing to say.
std::string encode_loops(const LoopTable& table);

// Bytes that are not valid protobuf throw, as in pprof_message.h.
LoopTable decode_loops(std::string_view message);

}  // namespace hotline::pprof
