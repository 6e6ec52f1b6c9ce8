#pragma once

namespace hotline {

// Has the calling thread run as soon as it wakes, though every CPU be busy. It gets no more CPU
// time for that, so it takes no privilege. Kernels before 6.12 ignore the request.
void ask_for_short_time_slices();

}  // namespace hotline
