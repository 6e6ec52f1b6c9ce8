#pragma once

#include <string>
#include <vector>

#include "cli/command_line.h"
#include "profile/ownership/owner_overrides.h"

namespace hotline {

// Fills `overrides` from the environment, and declares the flags that add to them. The places that
// the flags name also go to `named`.
void declare_owner_options(CommandLine& line, OwnerOverrides& overrides,
                           std::vector<std::string>* named = nullptr);

}  // namespace hotline
