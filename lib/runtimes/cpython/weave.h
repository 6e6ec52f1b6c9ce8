#pragma once

#include <span>
#include <vector>

#include "runtimes/cpython/pairing.h"

namespace hotline {

struct ReadHistory;

// Puts each Python frame into `stack`, under the call of the evaluation loop that runs it.
// [python?] stands for those that are not established.
void weave_python_frames(const PythonSample& sample, const ReadHistory& history, CallStack& stack);

}  // namespace hotline
