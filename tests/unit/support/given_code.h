#pragma once

#include "loops/function_loops.h"

namespace hotline {

// A function of these bytes, with a new source line after each `line_length` of them.
class GivenCode final : public FunctionCode {
 public:
  explicit GivenCode(Bytes code, uint32_t line_length = UINT32_MAX)
      : code_(code), line_length_(line_length) {}

  std::vector<std::byte> bytes() const override { return {code_.begin(), code_.end()}; }
  uint64_t line_at(uint32_t offset) const override { return offset / line_length_; }

 private:
  Bytes code_;
  uint32_t line_length_;
};

}  // namespace hotline
