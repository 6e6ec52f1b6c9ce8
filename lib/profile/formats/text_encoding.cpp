#include "profile/formats/text_encoding.h"

#include <bit>
#include <optional>
#include <utility>

#include "base/text.h"

namespace hotline {
namespace {

std::optional<std::endian> utf16_order(std::string_view head) {
  if (head.starts_with("\xff\xfe")) return std::endian::little;
  if (head.starts_with("\xfe\xff")) return std::endian::big;
  // Without a byte order mark, ASCII shows as every other byte being zero.
  if (head.size() < 4) return std::nullopt;
  if (head[0] != 0 && head[1] == 0 && head[3] == 0) return std::endian::little;
  if (head[1] != 0 && head[0] == 0 && head[2] == 0) return std::endian::big;
  return std::nullopt;
}

class Utf16Decoder {
 public:
  Utf16Decoder(ChunkSource source, std::endian order) : source_(std::move(source)), order_(order) {}

  Result<std::string_view> operator()() {
    const auto chunk = source_();
    if (!chunk) return chunk.error();
    utf8_.clear();
    const size_t high = order_ == std::endian::little ? 1 : 0;
    for (std::string_view rest = *chunk; rest.size() >= 2; rest.remove_prefix(2)) {
      append(static_cast<uint8_t>(rest[high]) << 8 | static_cast<uint8_t>(rest[1 - high]));
    }
    return std::string_view(utf8_);
  }

 private:
  void append(char32_t unit) {
    const char32_t lead = std::exchange(lead_surrogate_, 0);
    if ((unit & 0xFC00) == 0xD800) {
      lead_surrogate_ = unit;
    } else if ((unit & 0xFC00) == 0xDC00 && lead != 0) {
      append_code_point(utf8_, 0x10000 + ((lead & 0x3FF) << 10 | (unit & 0x3FF)));
    } else {
      append_code_point(utf8_, unit);
    }
  }

  ChunkSource source_;
  std::endian order_;
  std::string utf8_;
  char32_t lead_surrogate_ = 0;
};

}  // namespace

ChunkSource as_utf8(std::string_view head, ChunkSource text) {
  const std::optional<std::endian> order = utf16_order(head);
  if (!order) return text;
  return Utf16Decoder(std::move(text), *order);
}

}  // namespace hotline
