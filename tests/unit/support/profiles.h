#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "profile/pattern.h"
#include "profile/reader.h"

namespace hotline {

// The profile in these bytes, which must hold one.
inline Profile profile_of(std::string_view bytes) {
  auto loaded = parse_profile(bytes);
  if (!loaded) throw std::runtime_error(loaded.error().cause);
  return std::move(loaded->profile);
}

inline Pattern regex(const std::string& expression) { return *Pattern::compile(expression); }

// As a recorder would give it: each sample of the folded stacks weighs `period`.
inline Profile recording_of(std::string_view folded, double period,
                            const std::string& event = "cpu-clock") {
  Profile profile = profile_of(folded);
  profile.scale_weights(period);
  profile.metadata = {.event = event, .unit = "nanoseconds"};
  return profile;
}

}  // namespace hotline
