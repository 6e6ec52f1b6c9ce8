#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/hash_map.h"
#include "code/announced_image.h"

namespace hotline {

// Reads a jitdump file that comes in pieces, and joins each function with the line and unwind
// records that go before it.
class JitdumpParser {
 public:
  // A record holds one function.
  static constexpr size_t max_record_size = size_t{16} << 20;

  struct Load {
    std::string name;
    ImageRange range;
    AnnouncedImage::Details details;
  };

  struct Move {
    Address from;
    AddressRange to;
  };

  struct Record {
    std::optional<Timestamp> time;  // Empty if the file's timestamps are processor cycles.
    std::variant<Load, Move> what;
  };
  using Visitor = std::function<void(Record)>;

  // Visits each load and move that `bytes` completes.
  void feed(Bytes bytes, const Visitor& visit);

  uint64_t bad_records() const { return bad_records_; }
  // Why the rest of the file cannot be read, if so.
  const std::optional<Error>& error() const { return error_; }

 private:
  // Each returns how many bytes it took; 0 if it needs more.
  Result<size_t> take_header(Bytes bytes);
  Result<size_t> take_record(Bytes bytes, const Visitor& visit);

  std::optional<Load> read_load(ByteReader body);
  void keep_lines(Bytes body);

  std::vector<std::byte> unfinished_;
  bool has_header_ = false;
  bool counts_cycles_ = false;
  // Line and unwind records, kept until the load record of their function arrives.
  HashMap<ImageAddress, std::vector<std::byte>> lines_;
  size_t lines_size_ = 0;
  std::vector<std::byte> unwind_;
  uint64_t bad_records_ = 0;
  std::optional<Error> error_;
};

}  // namespace hotline
