#pragma once

#include <span>
#include <string>

#include "base/result.h"
#include "profile/profile.h"
#include "sampling/sampler.h"

namespace hotline {

// Tells on stderr what a recording holds, what it misses, where it went, and how to get more.
void print_summary(const Profile& profile, const SamplerSetup& setup,
                   std::span<const std::string> written, std::span<const Advice> advice);

}  // namespace hotline
