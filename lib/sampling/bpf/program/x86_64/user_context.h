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
