#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <utility>

namespace hotline {

// A position in one address space. Positions of different spaces do not mix.
template <class Space>
class Position {
 public:
  constexpr Position() = default;
  constexpr explicit Position(uint64_t value) : value_(value) {}

  constexpr uint64_t value() const { return value_; }
  constexpr explicit operator bool() const { return value_ != 0; }

  constexpr auto operator<=>(const Position&) const = default;
  constexpr Position operator+(uint64_t bytes) const { return Position(value_ + bytes); }
  constexpr Position operator-(uint64_t bytes) const { return Position(value_ - bytes); }
  constexpr uint64_t operator-(Position other) const { return value_ - other.value_; }
  constexpr Position& operator+=(uint64_t bytes) { return *this = *this + bytes; }

  template <class H>
  friend H AbslHashValue(H hash, Position position) {
    return H::combine(std::move(hash), position.value_);
  }

 private:
  uint64_t value_ = 0;
};

// Where something lies in a target's memory, or in the kernel's.
using Address = Position<struct RunTimeSpace>;
// Where the linker put something: the addresses of an image's symbols, DWARF and CFI.
using ImageAddress = Position<struct LinkTimeSpace>;
// Where something lies in a file.
using FileOffset = Position<struct FileSpace>;

// From `start` up to, but without, `end`.
template <class P>
struct Range {
  P start;
  P end;

  constexpr uint64_t size() const { return end - start; }
  constexpr bool empty() const { return end <= start; }
  constexpr bool contains(P position) const { return start <= position && position < end; }
  constexpr bool operator==(const Range&) const = default;
};

// The smallest range that holds both.
template <class P>
constexpr Range<P> hull_of(Range<P> one, Range<P> other) {
  return {std::min(one.start, other.start), std::max(one.end, other.end)};
}

using AddressRange = Range<Address>;
using ImageRange = Range<ImageAddress>;

}  // namespace hotline
