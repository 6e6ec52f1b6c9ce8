#include "runtimes/cython/punycode.h"

#include <algorithm>
#include <cstdint>

#include "base/text.h"

namespace hotline {
namespace {

// The RFC's parameters.
constexpr int64_t radix = 36;
constexpr int64_t min_threshold = 1;
constexpr int64_t max_threshold = 26;
constexpr int64_t skew = 38;
constexpr int64_t first_damping = 700;
constexpr int64_t first_bias = 72;

int64_t next_bias(int64_t delta, int64_t length, bool is_first) {
  delta /= is_first ? first_damping : 2;
  delta += delta / length;
  int64_t bias = 0;
  for (; delta > (radix - min_threshold) * max_threshold / 2; bias += radix) {
    delta /= radix - min_threshold;
  }
  return bias + ((radix - min_threshold + 1) * delta / (delta + skew));
}

std::optional<int64_t> take_delta(std::string_view& text, int64_t bias) {
  constexpr std::string_view digits = "abcdefghijklmnopqrstuvwxyz0123456789";
  int64_t delta = 0;
  for (int64_t weight = 1, k = radix; !text.empty() && weight < INT32_MAX; k += radix) {
    const auto digit = static_cast<int64_t>(digits.find(text.front()));
    if (digit < 0) break;
    text.remove_prefix(1);
    delta += digit * weight;
    const int64_t threshold = std::clamp(k - bias, min_threshold, max_threshold);
    if (digit < threshold) return delta;
    weight *= radix - threshold;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> decode_punycode(std::string_view text) {
  const size_t delimiter = text.rfind('_');
  if (delimiter == std::string_view::npos) return std::nullopt;
  std::u32string decoded(text.begin(), text.begin() + delimiter);
  text.remove_prefix(delimiter + 1);

  int64_t character = 0x80;
  for (int64_t position = 0, bias = first_bias; !text.empty(); ++position) {
    const auto delta = take_delta(text, bias);
    if (!delta) return std::nullopt;
    const int64_t length = std::ssize(decoded) + 1;
    bias = next_bias(*delta, length, position == 0);
    character += (position + *delta) / length;
    position = (position + *delta) % length;
    if (character > 0x10ffff) return std::nullopt;
    decoded.insert(decoded.begin() + position, static_cast<char32_t>(character));
  }

  std::string name;
  for (const char32_t each : decoded) append_code_point(name, each);
  return name;
}

}  // namespace hotline
