// Where the kernel keeps a thread's user registers on x86-64.
#pragma once

#include "sampling/bpf/program/kernel_types.h"

enum { program_counter_number = 16 };  // Where number_as_dwarf() puts it.

struct thread_struct {
  unsigned long fsbase;
} __attribute__((preserve_access_index));

struct task_struct___x86_64 {
  struct thread_struct thread;
} __attribute__((preserve_access_index));

static __always_inline uint64_t thread_pointer(struct task_struct* task) {
  return BPF_CORE_READ((struct task_struct___x86_64*)task, thread.fsbase);
}

static __always_inline uint64_t stack_pointer_in(const bpf_user_pt_regs_t* in_kernel) {
  uint64_t sp;
  bpf_probe_read_kernel(&sp, sizeof sp, &in_kernel->rsp);
  return sp;
}

// Hardware counters interrupt the kernel even on its way in or out, when `saved` still holds the
// registers of an earlier entry. That code runs with interrupts off, and its stack pointer is not
// below `saved` on the thread's kernel stack.
static __always_inline bool are_current(const bpf_user_pt_regs_t* saved,
                                        const struct bpf_perf_event_data* overflow) {
  enum { user_mode = 3, interrupts_on = 1 << 9, kernel_stack_bytes = 16 << 10 };
  uint64_t top = 0;  // The verifier allows no arithmetic on the pointer itself.
  bpf_probe_read_kernel(&top, sizeof top, &saved);
  return (overflow->regs.cs & user_mode) | (overflow->regs.eflags & interrupts_on) |
         (top - overflow->regs.rsp < kernel_stack_bytes);
}

static __always_inline void number_as_dwarf(const bpf_user_pt_regs_t* in_kernel,
                                            uint64_t* numbered) {
  bpf_user_pt_regs_t saved;
  bpf_probe_read_kernel(&saved, sizeof saved, in_kernel);
  *numbered++ = saved.rax;
  *numbered++ = saved.rdx;
  *numbered++ = saved.rcx;
  *numbered++ = saved.rbx;
  *numbered++ = saved.rsi;
  *numbered++ = saved.rdi;
  *numbered++ = saved.rbp;
  *numbered++ = saved.rsp;
  *numbered++ = saved.r8;
  *numbered++ = saved.r9;
  *numbered++ = saved.r10;
  *numbered++ = saved.r11;
  *numbered++ = saved.r12;
  *numbered++ = saved.r13;
  *numbered++ = saved.r14;
  *numbered++ = saved.r15;
  *numbered = saved.rip;
}
