#pragma once

#include <string>
#include <vector>

#include "runtimes/runtime.h"

namespace hotline {

// The environment variables that make runtimes tell their line numbers.
std::vector<HookVariable> runtime_hooks();

// The value to give one, so that what this process's environment has in it stays in force.
std::string hooked_value(const HookVariable& hook);

}  // namespace hotline
