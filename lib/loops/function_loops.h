#pragma once

#include <cstdint>
#include <vector>

#include "base/byte_reader.h"
#include "base/registers.h"
#include "loops/control_flow.h"
#include "profile/loops.h"

namespace hotline {

// Where FunctionLoops gets what it needs only now and then, and so does not keep.
class FunctionCode {
 public:
  virtual ~FunctionCode() = default;

  virtual std::vector<std::byte> bytes() const = 0;
  // A number that is the same for the instructions of one source line.
  virtual uint64_t line_at(uint32_t offset) const = 0;
};

// The innermost loops of one function, each with its instruction mix.
class FunctionLoops {
 public:
  // Later ones are taken for code outside any loop.
  static constexpr size_t most_loops = 1024;

  // Whether this build can decode the loops of its processor.
  static bool can_decode();

  explicit FunctionLoops(const FunctionCode& code);

  bool empty() const { return loops_.empty(); }
  // Null if that byte is in no innermost loop. The first call for a loop finds its obstacles,
  // with the help of the registers if the sample was taken at that byte.
  const LoopMix* at(uint64_t offset, const FunctionCode& code, const Registers& sampled = {});

 private:
  struct Loop {
    LoopMix mix;
    loops::LoopBody body;          // Empty once the mix is complete.
    std::vector<uint32_t> probes;  // The offsets of its first arithmetic, which give its lines.
    std::vector<uint64_t> lines;   // Empty until they are needed.
  };
  struct Part {
    uint32_t start = 0;
    uint32_t end = 0;
    size_t loop = 0;
  };

  static const std::vector<uint64_t>& lines_of(Loop& loop, const FunctionCode& code);
  uint32_t count_vector_versions(Loop& scalar, const FunctionCode& code);

  std::vector<Loop> loops_;
  std::vector<Part> parts_;  // In order.
};

}  // namespace hotline
