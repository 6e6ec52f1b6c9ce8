#include "tests/unit/unwind/x86_64/code_without_cfi.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ROUTINE(name, body)                                                   \
  asm(".pushsection .text\n .type " #name ", @function\n" #name ":\n" body    \
      "\n"                                                                    \
      ".size " #name ", . - " #name "\n" #name "_end:\n int3\n .popsection"); \
  extern "C" void name(hotline::Callback);                                    \
  extern "C" const std::byte name##_end
#define ENTRY(name) \
  hotline::Routine { #name, name, &name##_end }
// NOLINTEND(bugprone-macro-parentheses)

ROUTINE(frameless_leaf, R"(
  mov $3, %ecx
1:dec %ecx
  jnz 1b
  ret
)");

ROUTINE(overwrites_rbp, R"(
  push %rbp
  push %rbx
  sub $24, %rsp
  mov $2, %ebp
  mov %rdi, %rbx
1:call *%rbx
  dec %ebp
  jnz 1b
  add $24, %rsp
  pop %rbx
  pop %rbp
  ret
)");

// As OpenBLAS's kernels do.
ROUTINE(keeps_rsp_in_rbx, R"(
  sub $88, %rsp
  mov %rbx, (%rsp)
  mov %rbp, 8(%rsp)
  mov %r12, 16(%rsp)
  mov %rsp, %rbx
  sub $8320, %rsp
  and $-4096, %rsp
  movl $0, 4096(%rsp)
  mov $2, %r12d
1:lea 128(%rsp), %rbp
2:add $64, %rbp
  test $0x100, %ebp
  jz 2b
  dec %r12
  jnz 1b
  call *%rdi
  mov %rbx, %rsp
  mov (%rsp), %rbx
  mov 8(%rsp), %rbp
  mov 16(%rsp), %r12
  add $88, %rsp
  ret
)");

// As OpenSSL's do.
ROUTINE(keeps_rsp_on_stack, R"(
  mov %rsp, %rax
  push %rbp
  sub $100, %rsp
  and $-64, %rsp
  mov %rax, 16(%rsp)
  xor %ebp, %ebp
  call *%rdi
  mov 16(%rsp), %rsi
  mov -8(%rsi), %rbp
  lea (%rsi), %rsp
  ret
)");

ROUTINE(frame_pointer_and_alloca, R"(
  push %rbp
  mov %rsp, %rbp
  mov $3, %ecx
1:sub $16, %rsp
  dec %ecx
  jnz 1b
  mov $32, %eax
  sub %rax, %rsp
  call *%rdi
  leave
  ret
)");

// Its frame begins after an early return, and its loop's body lies after the last.
ROUTINE(late_prologue, R"(
  test %rdi, %rdi
  jnz 1f
  ret
1:push %r15
  jmp 3f
2:pop %r15
  ret
3:xor %r15d, %r15d
  call *%rdi
  jmp 2b
)");

ROUTINE(jump_table, R"(
  push %rbp
  xor %ebp, %ebp
  lea 1f(%rip), %rax
  jmp 2f
1:call *%rdi
  pop %rbp
  ret
2:test %rax, %rax
  jz 3f
  jmp *%rax
3:pop %rbp
  ret
)");

ROUTINE(without_return, R"(
  sub $8, %rsp
  call *%rdi
  add $8, %rsp
  pop %rcx
  jmp *%rcx
)");

ROUTINE(false_cfi, R"(
  .cfi_startproc
  push %rbx
  push $0
  push $7
  call *%rdi
  add $16, %rsp
  pop %rbx
  ret
  .cfi_endproc
)");

// As OpenSSL's SHA-2 does. The escapes put the CFA 8 bytes above the pointer at rsp+24, then rsp-8.
ROUTINE(cfi_in_red_zone, R"(
  .cfi_startproc
  mov %rsp, %rax
  .cfi_def_cfa_register %rax
  push %rbx
  .cfi_offset %rbx, -16
  sub $288, %rsp
  and $-512, %rsp
  add $256, %rsp
  mov %rax, 24(%rsp)
  .cfi_escape 0x0f, 5, 0x77, 24, 0x06, 0x23, 8
  mov $4, %ebx
  mov %rax, -8(%rsp)
  .cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8
1:mov -8(%rsp), %rcx
  mov %rcx, -72(%rsp)
  lea -64(%rsp), %rsp
  dec %ebx
  jnz 1b
  mov 280(%rsp), %rax
  .cfi_def_cfa %rax, 8
  mov -8(%rax), %rbx
  .cfi_restore %rbx
  mov %rax, %rsp
  .cfi_def_cfa_register %rsp
  ret
  .cfi_endproc
)");

namespace hotline {

std::vector<Routine> routines_without_cfi() {
  return {ENTRY(frameless_leaf),     ENTRY(overwrites_rbp),           ENTRY(keeps_rsp_in_rbx),
          ENTRY(keeps_rsp_on_stack), ENTRY(frame_pointer_and_alloca), ENTRY(late_prologue),
          ENTRY(jump_table)};
}

Routine routine_without_return() { return ENTRY(without_return); }
Routine routine_with_false_cfi() { return ENTRY(false_cfi); }
Routine routine_with_cfi_in_red_zone() { return ENTRY(cfi_in_red_zone); }

}  // namespace hotline
