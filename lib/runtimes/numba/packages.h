#pragma once

#include <string_view>

#include "process/process.h"

namespace hotline {

// Whether the process would import `module` from a site-packages or dist-packages folder. Code
// without debug info has no path, so this is what tells a library's from the user's.
bool is_installed_module(const Process& process, std::string_view module);

}  // namespace hotline
