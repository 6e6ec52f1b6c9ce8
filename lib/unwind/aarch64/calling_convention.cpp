#include <sys/ucontext.h>

#include <csignal>

#include "code/aarch64/encoding.h"
#include "unwind/machine_code.h"

namespace hotline::arch {
namespace {

// What the kernel puts on the stack for a signal handler.
struct SignalFrame {
  siginfo_t info;
  ucontext_t context;
};

// Where a register is saved in the signal frame, which holds x0 to x30, sp and pc in that order.
UnwindRule::Value in_signal_frame(unsigned number) {
  constexpr size_t first = offsetof(SignalFrame, context.uc_mcontext.regs);
  return {stack_pointer, true, static_cast<int32_t>(first + number * sizeof(uint64_t))};
}

}  // namespace

uint8_t argument_register(size_t index) { return static_cast<uint8_t>(index); }

bool ends_with_call(Bytes code) {
  return code.size() >= Encoding::size && load<Encoding>(code.last(Encoding::size), 0)->is_call();
}

// On aarch64, glibc's CFI covers all of clone(), so code without CFI is never part of it.
bool is_fresh_from_clone(Bytes /*code_before*/, const Registers& /*registers*/) { return false; }

std::optional<UnwindRule> rule_in_signal_trampoline(Bytes code, size_t offset) {
  // mov x8, #__NR_rt_sigreturn; svc #0
  constexpr std::string_view trampoline("\x68\x11\x80\xd2\x01\x00\x00\xd4", 8);
  const size_t start = text_of(code).find(trampoline);
  if (start == std::string_view::npos || offset + Encoding::size < start ||
      offset >= start + trampoline.size()) {
    return std::nullopt;
  }
  UnwindRule rule{.kind = UnwindRule::Kind::Signal,
                  .cfa = in_signal_frame(stack_pointer),
                  .return_address = in_signal_frame(program_counter)};
  for (uint8_t number = 0; number < stack_pointer; ++number) {
    rule.restores.push_back({number, in_signal_frame(number)});
  }
  return rule;
}

// A function may keep its frame record anywhere in its frame, and a leaf has none, with nothing on
// the stack to show it. Following x29 would then skip a caller.
const UnwindRule* frame_pointer_rule() { return nullptr; }

}  // namespace hotline::arch
