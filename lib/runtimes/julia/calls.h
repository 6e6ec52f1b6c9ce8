#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "process/target_files.h"
#include "runtimes/runtime.h"

namespace hotline::julia {

// The share/julia folder of the installation that `library` is part of; empty if there is none.
std::string find_share_folder(const TargetFiles& files, std::string_view library);

// Replaces the file of a call that comes with Julia by its installed copy.
void locate_source(Call& call, const TargetFiles& files, std::string_view share_folder);

// Rewrites the calls of a site, if Julia compiled its code.
void describe_compiled_code(const CodeSite& site, std::string_view share_folder,
                            std::vector<Call>& calls);

// Whether `caller` does no more than sort the keyword arguments of `callee`, a native frame's
// outermost call.
bool sorts_keywords_for(const Call& caller, const Call& callee);

}  // namespace hotline::julia
