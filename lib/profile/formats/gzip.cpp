#include "profile/formats/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <memory>
#include <new>
#include <utility>

#include "profile/formats/limits.h"

namespace hotline {
namespace {

constexpr int gzip_window_bits = MAX_WBITS + 16;  // zlib's way to ask for a gzip header.

void set_input(z_stream& stream, std::string_view bytes) {
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
}

void set_output(z_stream& stream, std::string& buffer) {
  stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
  stream.avail_out = static_cast<uInt>(buffer.size());
}

class Inflater {
 public:
  explicit Inflater(ChunkSource compressed) : compressed_(std::move(compressed)) {
    if (inflateInit2(&stream_, gzip_window_bits) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  Result<std::string_view> next() {
    set_output(stream_, buffer_);
    while (stream_.avail_out > 0 && !finished_) {
      if (auto stepped = step(); !stepped) return stepped.error();
    }
    const size_t size = buffer_.size() - stream_.avail_out;
    inflated_ += size;
    if (inflated_ > profile_limits::inflated_bytes) {
      return too_large(fmt::format("{} MiB", profile_limits::inflated_bytes >> 20));
    }
    if (inflated_ > profile_limits::bytes_at_any_ratio &&
        inflated_ > profile_limits::inflation_ratio * received_) {
      return too_large(fmt::format("{} times its size", profile_limits::inflation_ratio));
    }
    return std::string_view(buffer_).substr(0, size);
  }

 private:
  Result<void> step() {
    if (stream_.avail_in == 0) {
      const auto chunk = compressed_();
      if (!chunk) return chunk.error();
      if (chunk->empty() && in_member_) return damaged("it is cut short");
      finished_ = chunk->empty();
      set_input(stream_, *chunk);
      received_ += chunk->size();
      return {};
    }
    const int status = inflate(&stream_, Z_NO_FLUSH);
    in_member_ = status != Z_STREAM_END;
    if (!in_member_) inflateReset(&stream_);
    if (status == Z_OK || status == Z_STREAM_END) return {};
    return damaged(stream_.msg != nullptr ? stream_.msg : zError(status));
  }

  static Error too_large(std::string_view limit) {
    return failure("it inflates to more than the limit of {}", limit)
        .with_fix("If it really is folded text, pipe it through zcat.");
  }

  Error damaged(std::string_view how) const {
    return failure("damaged gzip data at byte {}: {}", received_ - stream_.avail_in, how)
        .with_fix("Copy or record the file again.");
  }

  ChunkSource compressed_;
  z_stream stream_{};
  std::string buffer_ = std::string(chunk_bytes, '\0');
  size_t received_ = 0;
  size_t inflated_ = 0;
  bool in_member_ = true;
  bool finished_ = false;
};

}  // namespace

std::string gzip(std::string_view data) {
  return gzip_chunks([&data] { return std::exchange(data, {}); });
}

std::string gzip_chunks(const std::function<std::string_view()>& next_chunk) {
  constexpr int default_memory_level = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits,
                   default_memory_level, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, deflateEnd);
  std::string compressed;
  std::string buffer(chunk_bytes, '\0');
  for (bool is_last = false; !is_last;) {
    const std::string_view chunk = next_chunk();
    is_last = chunk.empty();
    set_input(stream, chunk);
    do {
      set_output(stream, buffer);
      deflate(&stream, is_last ? Z_FINISH : Z_NO_FLUSH);
      compressed.append(buffer, 0, buffer.size() - stream.avail_out);
    } while (stream.avail_out == 0);
  }
  return compressed;
}

ChunkSource gunzip(ChunkSource compressed) {
  return
      [inflater = std::make_shared<Inflater>(std::move(compressed))] { return inflater->next(); };
}

}  // namespace hotline
