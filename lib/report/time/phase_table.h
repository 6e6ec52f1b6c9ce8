#pragma once

#include <span>
#include <string>

#include "report/text_style.h"
#include "report/time/phases.h"

namespace hotline {

// In both, times are seconds from the start of the run, as --from and --to take them.
std::string phases_text(const Profile& profile, std::span<const Phase> phases,
                        const TextStyle& style);
std::string phases_json(const Profile& profile, std::span<const Phase> phases);

}  // namespace hotline
