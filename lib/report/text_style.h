#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace hotline {

// Stands before the user's frames. No language names a function so.
inline constexpr std::string_view own_code_mark = "•";

enum class Tone : uint8_t { Plain, Strong, Faint, Hot, Warm, Good };

// The larger the share, the warmer.
Tone tone_of_share(double fraction);

struct TextStyle {
  bool colour = false;

  std::string paint(Tone tone, std::string_view text) const;
  // A share as a column of 6 in its tone, and blank if it is zero.
  std::string share(double fraction) const;
  // The user's frames stand out.
  std::string frame(const Frame& frame) const;
};

// 0.1234 as "12.3%". What is not zero never reads as zero: "<0.1%".
std::string percent(double fraction);

// A weight as a fraction of the profile's whole.
double share_of(const Profile& profile, double weight);

// "1,234", or "12.57" if `with_fractions`.
std::string count_text(double count, bool with_fractions = false);

// "2.50 s", "14 min", "3.1 h".
std::string seconds_text(double seconds);

// "812 MB", "1.2 GB".
std::string bytes_text(double bytes);

std::string capitalised(std::string_view word);

// "1 sample", "1,234 samples".
std::string counted(double count, std::string_view noun);

}  // namespace hotline
