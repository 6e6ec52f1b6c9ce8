#pragma once

#include "loops/round.h"
#include "profile/loops.h"

namespace hotline::loops {

// Counts what keeps a compiler from running several rounds at once: the fields of LoopMix from
// `sums` on.
void count_obstacles(const Round& round, LoopMix& mix);

}  // namespace hotline::loops
