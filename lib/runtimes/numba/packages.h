#pragma once

#include <string>
#include <string_view>

#include "process/process.h"

namespace hotline {

// The package in a site-packages or dist-packages folder that the process would import `module`
// from; empty if there is none. Code without debug info has no other path.
std::string installed_package(const Process& process, std::string_view module);

}  // namespace hotline
