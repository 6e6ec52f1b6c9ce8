#pragma once

#include <cstdint>

#include "base/address.h"
#include "base/byte_reader.h"

namespace hotline {

// Bytes, and the address of the first.
struct PlacedBytes {
  Bytes bytes;
  ImageAddress address;
};

// A ByteReader for the number formats of call frame information.
class CfiReader : public ByteReader {
 public:
  explicit CfiReader(PlacedBytes input)
      : ByteReader(input.bytes), end_(input.address + input.bytes.size()) {}

  ImageAddress address() const { return end_ - rest().size(); }
  bool done() const { return rest().empty(); }

  PlacedBytes take_placed(uint64_t count) {
    const ImageAddress start = address();
    return {take(count), start};
  }

  uint64_t read_uleb() { return read_leb(false); }
  int64_t read_sleb() { return static_cast<int64_t>(read_leb(true)); }
  // Reads a pointer in a DW_EH_PE encoding. Only absolute and pc-relative ones are supported.
  uint64_t read_encoded(uint8_t encoding);

 private:
  uint64_t read_leb(bool is_signed);
  uint64_t read_number(uint8_t format);
  void fail() { skip(UINT64_MAX); }

  ImageAddress end_;
};

}  // namespace hotline
