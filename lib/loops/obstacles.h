#pragma once

#include "base/registers.h"
#include "loops/round.h"
#include "profile/loops.h"

namespace hotline::loops {

// Counts what keeps a compiler from running several rounds at once: the fields of LoopMix from
// `sums` on. `sampled` are the registers at some moment in the loop, and may be empty.
void count_obstacles(const Round& round, const Registers& sampled, LoopMix& mix);

}  // namespace hotline::loops
