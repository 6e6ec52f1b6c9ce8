#include "profile/formats/text_encoding.h"

#include <bit>
#include <cstdint>
#include <cstring>
#include <locale>
#include <string>
#include <utility>

namespace hotline {
namespace {

// Not iconv, which would have to load a module: a static program cannot.
using Converter = std::codecvt<char16_t, char8_t, std::mbstate_t>;

class Utf16Decoder {
 public:
  Utf16Decoder(ChunkSource source, std::endian order) : source_(std::move(source)), order_(order) {}

  Result<std::string_view> operator()() {
    const auto chunk = source_();
    if (!chunk) return chunk.error();
    utf16_ += *chunk;
    utf16_.erase(0, std::exchange(bytes_of_mark_, 0));
    const std::u16string units = whole_units();

    utf8_.resize(3 * units.size());
    std::mbstate_t state{};
    const char16_t* read = nullptr;
    char8_t* written = nullptr;
    if (std::use_facet<Converter>(std::locale::classic())
            .out(state, units.data(), units.data() + units.size(), read, utf8_.data(),
                 utf8_.data() + utf8_.size(), written) == Converter::error) {
      return failure("it starts as UTF-16 text, but holds a character that is not valid UTF-16")
          .with_fix("To convert it without that character: iconv -c -f UTF-16 -t UTF-8 FILE");
    }
    utf16_.erase(0, (read - units.data()) * sizeof(char16_t));
    return std::string_view(reinterpret_cast<const char*>(utf8_.data()), written - utf8_.data());
  }

 private:
  std::u16string whole_units() const {
    std::u16string units(utf16_.size() / sizeof(char16_t), 0);
    std::memcpy(units.data(), utf16_.data(), units.size() * sizeof(char16_t));
    if (order_ != std::endian::native) {
      for (char16_t& unit : units) unit = std::rotl<uint16_t>(unit, 8);
    }
    return units;
  }

  ChunkSource source_;
  std::endian order_;
  size_t bytes_of_mark_ = 2;  // Of the byte order mark, until it has been skipped.
  std::string utf16_;         // Between calls, the part of a character that the chunk's end cut.
  std::u8string utf8_;
};

}  // namespace

ChunkSource as_utf8(std::string_view head, ChunkSource text) {
  if (head.starts_with("\xff\xfe")) return Utf16Decoder(std::move(text), std::endian::little);
  if (head.starts_with("\xfe\xff")) return Utf16Decoder(std::move(text), std::endian::big);
  return text;
}

ChunkSource from_latin1(ChunkSource text) {
  return [text = std::move(text), utf8 = std::string()]() mutable -> Result<std::string_view> {
    const auto chunk = text();
    if (!chunk) return chunk.error();
    utf8.clear();
    for (const char c : *chunk) {
      const auto code = static_cast<uint8_t>(c);
      if (code >= 0x80) utf8 += static_cast<char>(0xC0 | code >> 6);
      utf8 += static_cast<char>(code >= 0x80 ? 0x80 | (code & 0x3F) : code);
    }
    return std::string_view(utf8);
  };
}

}  // namespace hotline
