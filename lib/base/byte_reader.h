#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

namespace hotline {

using Bytes = std::span<const std::byte>;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The `size` bytes at `offset`; empty unless all of them are there.
inline Bytes slice(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || bytes.size() - offset < size) return {};
  return bytes.subspan(offset, size);
}

// Starts loading the bytes into the CPU's cache.
inline void prefetch(Bytes bytes) {
  constexpr size_t cache_line = 64;
  for (size_t at = 0; at < bytes.size(); at += cache_line) __builtin_prefetch(&bytes[at]);
}

template <class T>
concept PlainData = std::is_trivially_copyable_v<T>;

// The value at `offset`, aligned or not, if all of it lies within `bytes`.
template <PlainData T>
std::optional<T> load(Bytes bytes, uint64_t offset = 0) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

// Reads untrusted bytes from front to back. A read past the end yields zeros and fails the reader
// for good, so a parser takes a whole record and asks ok() once.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : rest_(bytes) {}

  bool ok() const { return ok_; }
  Bytes rest() const { return rest_; }

  Bytes take(uint64_t count) {
    if (count > rest_.size()) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const Bytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  void skip(uint64_t count) { take(count); }

  template <PlainData T>
  T read() {
    return load<T>(take(sizeof(T))).value_or(T{});
  }

  // Text up to a NUL, which is consumed too.
  std::string_view read_string() {
    const std::string_view text = text_of(rest_);
    const size_t length = std::min(text.find('\0'), text.size());
    return text_of(take(length + 1)).substr(0, length);
  }

 private:
  Bytes rest_;
  bool ok_ = true;
};

}  // namespace hotline
