#include "tests/unit/unwind/registers_in_context.h"

namespace hotline {

Registers registers_in(const ucontext_t& context) {
  Registers registers;
  for (unsigned number = 0; number < arch::stack_pointer; ++number) {
    registers.set(number, context.uc_mcontext.regs[number]);
  }
  registers.set(arch::stack_pointer, context.uc_mcontext.sp);
  registers.set(arch::program_counter, context.uc_mcontext.pc);
  return registers;
}

}  // namespace hotline
