#include <algorithm>

#include "unwind/instruction.h"
#include "unwind/machine_code.h"

namespace hotline::arch {

uint8_t argument_register(size_t index) {
  constexpr std::array<uint8_t, 6> registers = {rdi, rsi, rdx, rcx, r8, r9};
  return registers.at(index);
}

bool ends_with_call(Bytes code) {
  for (size_t length = 2; length <= std::min(code.size(), longest_call); ++length) {
    // Most candidates fail on their opcode, which is far cheaper than decoding them.
    const Bytes candidate = code.last(length);
    if (candidate[0] != std::byte{0xe8} && candidate[0] != std::byte{0xff}) continue;
    const auto call = decode_instruction(candidate);
    if (call && call->flow == Instruction::Flow::Call && call->length == length) return true;
  }
  return false;
}

// glibc ends the CFI of clone() and clone3() before the system call, since it would be wrong for
// the child, which finds 0 in rax and branches off at once.
bool is_fresh_from_clone(Bytes code_before, const Registers& registers) {
  constexpr std::string_view system_call = "\x0f\x05";
  return registers.get(rax) == 0 &&
         text_of(code_before).find(system_call) != std::string_view::npos;
}

// On x86-64 the C library supplies the trampoline, with CFI.
std::optional<UnwindRule> rule_in_signal_trampoline(Bytes /*code*/, size_t /*offset*/) {
  return std::nullopt;
}

const UnwindRule* frame_pointer_rule() {
  constexpr uint8_t cfa = UnwindRule::Value::from_cfa;
  static const UnwindRule rule{
      .cfa = {.base = rbp, .offset = 16},
      .return_address = {cfa, true, -8},
      .restores = {{rbp, {cfa, true, -16}}, {rbx, {}}, {r12, {}}, {r13, {}}, {r14, {}}, {r15, {}}}};
  return &rule;
}

}  // namespace hotline::arch
