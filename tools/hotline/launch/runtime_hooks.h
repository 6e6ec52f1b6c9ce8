#pragma once

#include <string>
#include <vector>

#include "runtimes/runtime.h"

namespace hotline {

// The environment variables that make runtimes tell their line numbers.
std::vector<HookVariable> runtime_hooks();

// The value to set a hook's variable to, combined with any value that it has in our environment.
std::string hooked_value(const HookVariable& hook);

}  // namespace hotline
