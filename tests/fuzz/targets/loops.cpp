// The machine code of a hot function.

#include "loops/function_loops.h"
#include "tests/fuzz/target.h"
#include "tests/unit/support/given_code.h"

namespace hotline::fuzz {
namespace {

bool run_loops(Bytes input) {
  const GivenCode code(input, 32);
  FunctionLoops loops(code);
  for (size_t offset = 0; offset < input.size(); ++offset) {
    const LoopMix* mix = loops.at(offset, code);
    if (mix == nullptr) continue;
    require(mix == loops.at(mix->offset, code));
    require(mix->scalar_arithmetic + mix->vector_arithmetic + mix->calls <= mix->instructions);
    require(mix->vector_arithmetic == 0 || !mix->is_scalar());
  }
  require(loops.at(input.size(), code) == nullptr);
  return !loops.empty();
}

Seeds loops_seeds() {
#ifdef __aarch64__
  return {packed(0x14000000U)};  // A branch to itself.
#else
  // Each ends in inc rax; cmp rax, rdx; and a jump back to its start.
  const auto counted = [](const std::string& body) {
    return body + "\x48\xff\xc0\x48\x39\xd0\x75" + static_cast<char>(-8 - std::ssize(body));
  };
  return {counted("\xf2\x0f\x58\x04\xc6"),                          // addsd xmm0, [rsi+rax*8]
          counted("\xc5\xfd\x59\xc1"),                              // vmulpd ymm0, ymm0, ymm1
          counted("\xf2\x0f\x5e\x44\xc7\xf8\xf2\x0f\x11\x04\xc7"),  // Divides, and stores.
          counted("\x74\x03\x48\x01\x0f\xff\xd3")};                 // Branches, adds, and calls.
#endif
}

}  // namespace

std::vector<Target> loop_targets() { return {{"loops", run_loops, loops_seeds}}; }

}  // namespace hotline::fuzz
