// The fields of the kernel's structures that the program reads. libbpf finds their offsets in the
// running kernel; a name with "___" in it stands for one version of the structure before that.
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
  unsigned int inum;
};

struct pid_namespace {
  struct ns_common ns;
};

struct upid {
  int nr;
  struct pid_namespace* ns;
};

struct pid {
  unsigned int level;
  struct upid numbers[];
};

typedef struct {
  unsigned int val;
} kuid_t;

struct cred {
  kuid_t uid;
  kuid_t suid;
  kuid_t euid;
};

struct mm_struct {
  unsigned long start_stack;
  unsigned long flags;
};

struct mm_struct___with_bitmap {
  struct {
    unsigned long first_word;
  } flags;
};

enum task_dumpable { TASK_DUMPABLE_OWNER = 1 };

struct task_exec_state {
  enum task_dumpable dumpable;
};

struct vm_area_struct {
  unsigned long vm_end;
};

struct task_struct {
  int pid;
  struct task_struct* real_parent;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  const struct cred* real_cred;
  struct mm_struct* mm;
  struct task_exec_state* exec_state;
};

struct perf_event {
  uint64_t id;
  struct perf_event* parent;
};

struct bpf_perf_event_data_kern {
  struct perf_event* event;
};

#pragma clang attribute pop
