#include "profile/formats/text_encoding.h"

#include <cstdint>
#include <string>
#include <utility>

#include "base/text.h"

namespace hotline {
namespace {

// Not iconv, which would have to load a module: a static program cannot.
class Utf16Decoder {
 public:
  Utf16Decoder(ChunkSource source, bool is_big_endian)
      : source_(std::move(source)), is_big_endian_(is_big_endian) {}

  Result<std::string_view> operator()() {
    const auto chunk = source_();
    if (!chunk) return chunk.error();
    utf16_ += *chunk;
    utf8_.clear();
    size_t at = 0;
    for (; at + 2 <= utf16_.size(); at += 2) {
      if (!decode(unit_at(at))) {
        return failure("it starts as UTF-16 text, but holds a character that is not valid UTF-16")
            .with_fix("To convert it without that character: iconv -c -f UTF-16 -t UTF-8 FILE");
      }
    }
    utf16_.erase(0, at);
    return std::string_view(utf8_);
  }

 private:
  static constexpr char32_t first_halves = 0xD800;
  static constexpr char32_t second_halves = 0xDC00;
  static constexpr char32_t bits_of_half = 0x3FF;

  char32_t unit_at(size_t at) const {
    const char32_t first = static_cast<uint8_t>(utf16_[at]);
    const char32_t second = static_cast<uint8_t>(utf16_[at + 1]);
    return is_big_endian_ ? first << 8 | second : second << 8 | first;
  }

  // A character above U+FFFF takes two units, each of which holds ten of its bits.
  bool decode(char32_t unit) {
    if (std::exchange(is_at_byte_order_mark_, false)) return true;
    const char32_t kind = unit & ~bits_of_half;
    const char32_t first_half = std::exchange(first_half_, kind == first_halves ? unit : 0);
    if ((first_half != 0) != (kind == second_halves)) return false;
    if (kind == second_halves) {
      unit = 0x10000 + ((first_half & bits_of_half) << 10 | (unit & bits_of_half));
    }
    if (kind != first_halves) append_code_point(utf8_, unit);
    return true;
  }

  ChunkSource source_;
  bool is_big_endian_;
  bool is_at_byte_order_mark_ = true;
  char32_t first_half_ = 0;  // Of a character whose second unit comes next.
  std::string utf16_;        // Between calls, the first byte of a unit that the chunk's end cut.
  std::string utf8_;
};

}  // namespace

ChunkSource as_utf8(std::string_view head, ChunkSource text) {
  const bool is_big_endian = head.starts_with("\xfe\xff");
  if (!is_big_endian && !head.starts_with("\xff\xfe")) return text;
  return Utf16Decoder(std::move(text), is_big_endian);
}

}  // namespace hotline
