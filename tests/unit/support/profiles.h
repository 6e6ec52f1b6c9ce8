#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "profile/formats/gzip.h"
#include "profile/formats/reader.h"
#include "profile/operations/pattern.h"

namespace hotline {

// The profile in these bytes, which must hold one.
inline Profile profile_of(std::string_view bytes) {
  auto loaded = parse_profile(bytes);
  if (!loaded) throw std::runtime_error(loaded.error().cause);
  return std::move(loaded->profile);
}

inline Pattern regex(const std::string& expression) { return *Pattern::compile(expression); }

// Of a gzip file that holds no more than one chunk.
inline std::string inflated(const std::string& compressed) {
  std::string_view rest = compressed;
  const ChunkSource source =
      gunzip([&]() -> Result<std::string_view> { return std::exchange(rest, {}); });
  return std::string(*source());
}

// One MiB that gzip shrinks about as much as it does a very repetitive profile.
inline std::string mebibyte_of_text() {
  std::string text;
  for (size_t i = 0; text.size() < size_t{1} << 20; ++i) text += std::to_string(i % 400);
  return text.substr(0, size_t{1} << 20);
}

// As a recorder would give it: each sample of the folded stacks weighs `period`.
inline Profile recording_of(std::string_view folded, double period,
                            const std::string& event = "cpu-clock") {
  Profile profile = profile_of(folded);
  profile.scale_weights(period);
  profile.metadata = {.event = event, .unit = "nanoseconds"};
  return profile;
}

}  // namespace hotline
