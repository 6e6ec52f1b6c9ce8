#pragma once

namespace hotline {

// Asks the scheduler to run the calling thread as soon as it wakes, even if every CPU is busy. The
// thread gets no extra CPU time, so this needs no privilege. Kernels before 6.12 ignore the
// request.
void ask_for_short_time_slices();

}  // namespace hotline
