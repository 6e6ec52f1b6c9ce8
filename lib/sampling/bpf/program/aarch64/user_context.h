// Where the kernel keeps a thread's user registers on aarch64.
#pragma once

#include "sampling/bpf/program/kernel_types.h"

enum { program_counter_number = 32 };  // Where number_as_dwarf() puts it.

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct thread_struct {
  struct {
    unsigned long tp_value;
  } uw;
};

struct task_struct___aarch64 {
  struct thread_struct thread;
};

#pragma clang attribute pop

// A main thread sets its own without the kernel, which learns of it at the next context switch.
static __always_inline uint64_t thread_pointer(struct task_struct* task) {
  return BPF_CORE_READ((struct task_struct___aarch64*)task, thread.uw.tp_value);
}

static __always_inline uint64_t stack_pointer_in(const bpf_user_pt_regs_t* in_kernel) {
  uint64_t sp;
  bpf_probe_read_kernel(&sp, sizeof sp, &in_kernel->sp);
  return sp;
}

// The kernel saves the user's registers before it can be interrupted.
static __always_inline bool are_current(const bpf_user_pt_regs_t* saved __attribute__((unused)),
                                        const struct bpf_perf_event_data* overflow
                                        __attribute__((unused))) {
  return true;
}

// The kernel has x0 to x30, sp and pc in that order already.
static __always_inline void number_as_dwarf(const bpf_user_pt_regs_t* in_kernel,
                                            uint64_t* numbered) {
  bpf_probe_read_kernel(numbered, __builtin_offsetof(bpf_user_pt_regs_t, pstate), in_kernel);
}
