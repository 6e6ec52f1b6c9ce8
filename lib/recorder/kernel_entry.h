#pragma once

#include <absl/functional/function_ref.h>

#include "recorder/pipeline.h"

namespace hotline {

// The calls that led a thread into the kernel, as far as a look from outside has shown them. Empty
// if it has shown nothing certain. `whole_stack_of` unwinds and names a sample, and returns no
// frames if any are in doubt.
CallStack stack_that_entered_kernel(Pipeline& pipeline, const Process& process,
                                    const KernelEvidence& evidence,
                                    absl::FunctionRef<CallStack(Sample)> whole_stack_of);

}  // namespace hotline
