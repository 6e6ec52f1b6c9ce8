#include "report/text_style.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include <fmt/core.h>

#include "base/text.h"

namespace hotline {

Tone tone_of_share(double fraction) {
  constexpr double hot = 0.2;
  constexpr double warm = 0.05;
  if (fraction >= hot) return Tone::Hot;
  return fraction >= warm ? Tone::Warm : Tone::Plain;
}

std::string TextStyle::paint(Tone tone, std::string_view text) const {
  constexpr auto codes = std::to_array<std::string_view>({"", "1", "2", "1;31", "33", "32"});
  if (!colour || tone == Tone::Plain) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<size_t>(tone)], text);
}

std::string TextStyle::share(double fraction) const {
  return paint(tone_of_share(fraction),
               fmt::format("{:>6}", fraction > 0 ? percent(fraction) : ""));
}

std::string TextStyle::frame(const Frame& frame) const {
  return paint(frame.mine ? Tone::Strong : Tone::Plain, frame_text(frame));
}

std::string percent(double fraction) {
  return fraction > 0 && fraction < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", 100 * fraction);
}

double share_of(const Profile& profile, double weight) {
  return weight > 0 ? weight / profile.whole().weight : 0;
}

std::string count_text(double count, bool with_fractions) {
  if (with_fractions) return fmt::format("{:.2f}", count);
  return with_commas(static_cast<uint64_t>(std::round(std::min(count, 0x1p63))));
}

std::string seconds_text(double seconds) {
  if (seconds >= 7200) return fmt::format("{:.1f} h", seconds / 3600);
  if (seconds >= 600) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.{}f} s", seconds, seconds < 10 ? 2 : 1);
}

std::string bytes_text(double bytes) {
  constexpr auto units = std::to_array<std::string_view>({"B", "kB", "MB", "GB", "TB"});
  size_t unit = 0;
  for (; std::abs(bytes) >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.{}f} {}", bytes, unit > 0 && std::abs(bytes) < 9.95 ? 1 : 0, units[unit]);
}

std::string capitalised(std::string_view word) {
  return static_cast<char>(std::toupper(word.front())) + std::string(word.substr(1));
}

std::string counted(double count, std::string_view noun) {
  return fmt::format("{} {}{}", count_text(count, count != std::floor(count)), noun,
                     count == 1 ? "" : "s");
}

}  // namespace hotline
