#pragma once

#include <set>

#include "base/byte_reader.h"
#include "tests/replay/capture.h"

namespace hotline {

// What a capture keeps of an ELF file that is not ours: its headers, and the unwind rules and the
// symbols of the functions that hold the `sampled` offsets. Of its machine code, only the few
// bytes before each of those offsets are kept.
CapturedFile excerpt_of_library(Bytes library, const std::set<FileOffset>& sampled);

}  // namespace hotline
