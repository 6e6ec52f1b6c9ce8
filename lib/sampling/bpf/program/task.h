// Who a task is, and whether it may be sampled.
#pragma once

#include "access/bpf_settings.h"
#include "sampling/bpf/program/kernel_types.h"

const volatile struct BpfSettings settings SEC(".rodata.settings") = {};

// The kernel's own constants.
#define HOST_PID_NAMESPACE 0xEFFFFFFCU
#define MAX_PID_NAMESPACE_LEVEL 32
#define DUMPABLE_BITS 3
#define TASK_DEAD 0x80

// The task's id in the profiler's PID namespace; 0 if it has none there.
static __always_inline int32_t visible_id(struct task_struct* task) {
  if (settings.pid_namespace == HOST_PID_NAMESPACE) return BPF_CORE_READ(task, pid);
  struct pid* ids = BPF_CORE_READ(task, thread_pid);
  const uint32_t innermost = BPF_CORE_READ(ids, level);
  const char* numbers = (const char*)ids + bpf_core_field_offset(struct pid, numbers);
  for (uint32_t level = 1; level <= MAX_PID_NAMESPACE_LEVEL && level <= innermost; ++level) {
    const struct upid* id = (const void*)(numbers + level * bpf_core_type_size(struct upid));
    if (BPF_CORE_READ(id, ns, ns.inum) == settings.pid_namespace) return BPF_CORE_READ(id, nr);
  }
  return 0;
}

// The same for a tracepoint's argument, which can be read without a helper's call.
static __always_inline int32_t visible_id_of_trusted(struct task_struct* task) {
  return settings.pid_namespace == HOST_PID_NAMESPACE ? task->pid : visible_id(task);
}

// False after a setuid exec, and for programs that guard secrets. Kernels keep the flag in one of
// three places.
static __always_inline bool is_dumpable(struct task_struct* task) {
  if (bpf_core_field_exists(task->exec_state)) {
    return BPF_CORE_READ(task, exec_state, dumpable) == TASK_DUMPABLE_OWNER;
  }
  struct mm_struct* memory = BPF_CORE_READ(task, mm);
  unsigned long flags = 0;
  if (bpf_core_field_exists(memory->flags)) {
    flags = BPF_CORE_READ(memory, flags);
  } else {
    bpf_core_read(&flags, sizeof flags, &((struct mm_struct___with_bitmap*)memory)->flags);
  }
  return (flags & DUMPABLE_BITS) == TASK_DUMPABLE_OWNER;
}

// This and may_sample() are checked for each record, since a task can change its user.
static __always_inline bool is_our_users(struct task_struct* task) {
  const int64_t user = settings.user;
  if (user == any_user) return true;
  const struct cred* owner = BPF_CORE_READ(task, real_cred);
  return BPF_CORE_READ(owner, uid.val) == user && BPF_CORE_READ(owner, euid.val) == user &&
         BPF_CORE_READ(owner, suid.val) == user;
}

static __always_inline bool may_sample(struct task_struct* task) {
  return settings.user == any_user || (is_our_users(task) && is_dumpable(task));
}
