#include "profile/formats/text_encoding.h"

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace hotline {
namespace {

class Utf16Decoder {
 public:
  Utf16Decoder(ChunkSource source, iconv_t converter)
      : source_(std::move(source)), converter_(converter, ::iconv_close) {}

  Result<std::string_view> operator()() {
    const auto chunk = source_();
    if (!chunk) return chunk.error();
    utf16_ += *chunk;
    utf8_.resize(2 * utf16_.size());
    char* in = utf16_.data();
    char* out = utf8_.data();
    size_t in_left = utf16_.size();
    size_t out_left = utf8_.size();
    if (::iconv(converter_.get(), &in, &in_left, &out, &out_left) == SIZE_MAX && errno == EILSEQ) {
      return failure("it starts as UTF-16 text, but holds a character that is not valid UTF-16")
          .with_fix("To convert it without that character: iconv -c -f UTF-16 -t UTF-8 FILE");
    }
    utf16_.erase(0, utf16_.size() - in_left);
    return std::string_view(utf8_.data(), out);
  }

 private:
  ChunkSource source_;
  std::shared_ptr<void> converter_;
  std::string utf16_;  // Between calls, the first half of a character that the chunk's end cut.
  std::string utf8_;
};

}  // namespace

Result<ChunkSource> as_utf8(std::string_view head, ChunkSource text) {
  if (!head.starts_with("\xff\xfe") && !head.starts_with("\xfe\xff")) return text;
  iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return system_failure("this system cannot convert UTF-16 text")
        .with_fix("Save the file as UTF-8.");
  }
  return ChunkSource(Utf16Decoder(std::move(text), converter));
}

}  // namespace hotline
