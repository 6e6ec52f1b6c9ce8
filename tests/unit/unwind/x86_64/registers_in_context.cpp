#include "tests/unit/unwind/registers_in_context.h"

#include <array>

namespace hotline {

Registers registers_in(const ucontext_t& context) {
  constexpr std::array<int, arch::register_count> places = {
      REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
      REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  Registers registers;
  for (unsigned number = 0; number < places.size(); ++number) {
    registers.set(number, context.uc_mcontext.gregs[places[number]]);
  }
  return registers;
}

}  // namespace hotline
