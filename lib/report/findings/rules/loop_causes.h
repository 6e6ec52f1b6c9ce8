#pragma once

#include <optional>
#include <string>

#include "report/source/sampled_loops.h"

namespace hotline {

struct LoopVerdict {
  std::string text;
  std::string advice;
};

// Why the loop is scalar, as far as its code shows, and what to try in the language of `line`.
// Nothing unless vector arithmetic could plausibly do its work.
std::optional<LoopVerdict> judge_loop(const SampledLoop& loop, const Frame& line);

}  // namespace hotline
