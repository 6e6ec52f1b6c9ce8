#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "profile/operations/gaps.h"
#include "profile/profile.h"
#include "sampling/sampler.h"

namespace hotline {

// What to do if many stacks end in code without a name.
std::vector<Advice> advice_on_stacks(const Gaps& gaps);

// Tells on stderr what a recording holds, what it misses, where it went, and how to get more.
// `early_end` says why the recording stopped while work went on, if it did.
void print_summary(const Profile& profile, const SamplerSetup& setup,
                   std::span<const std::string> written, std::span<const Advice> advice,
                   const std::optional<Advice>& early_end);

}  // namespace hotline
