// Finds the used part of a thread's stack, and copies it.
#pragma once

#include "sampling/bpf/program/kernel_types.h"
#include "sampling/bpf/program/sample_header.h"
#include "user_context.h"

// Used when the end of the stack cannot be found: as much as the perf ring would copy.
#define FALLBACK_COPY_BYTES (64 << 10)
// What a thread's stack may grow to, unless the user has asked for more.
#define USUAL_STACK_LIMIT (8 << 20)

static long note_mapping_end(struct task_struct* task __attribute__((unused)),
                             struct vm_area_struct* mapping, uint64_t* end) {
  *end = mapping->vm_end;
  return 0;
}

static __always_inline uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

// How far the stack reaches above `sp`, up to the limit.
static __always_inline uint64_t stack_depth(struct task_struct* task, uint64_t sp) {
  // The main thread's stack ends at start_stack; that of any other, just below its thread pointer.
  // A top that lies below `sp` wraps around to a great depth.
  const uint64_t depth =
      smaller(BPF_CORE_READ(task, mm, start_stack) - sp, thread_pointer(task) - sp);
  if (depth < max_bpf_stack_bytes) return depth;

  // A deeper stack, a coroutine's or a signal handler's. The lookup fails now and then, as it may
  // wait for no lock. A top that is within reach is then the best guess.
  uint64_t end = sp + (depth < USUAL_STACK_LIMIT ? depth : FALLBACK_COPY_BYTES);
  bpf_find_vma(task, sp, note_mapping_end, &end, 0);
  return smaller(end - sp - 1, max_bpf_stack_bytes);
}

static __always_inline uint64_t start_of_piece(uint64_t address) {
  return address & ~(uint64_t)(stack_piece_bytes - 1);
}

// The size of the whole pieces that hold the used stack.
static __always_inline uint32_t stack_copy_bytes(struct task_struct* task, uint64_t sp) {
  return start_of_piece(sp + stack_depth(task, sp)) - start_of_piece(sp) + stack_piece_bytes;
}

// A page that is not resident, such as one of an untouched array, reads as zeros.
static __always_inline void copy_stack(struct bpf_dynptr* record, uint64_t sp, uint32_t bytes) {
  for (uint32_t done = 0; done <= max_bpf_stack_bytes && done < bytes; done += stack_piece_bytes) {
    void* piece = bpf_dynptr_data(record, sizeof(struct BpfSampleHeader) + done, stack_piece_bytes);
    if (!piece) return;
    bpf_probe_read_user(piece, stack_piece_bytes, (const void*)(start_of_piece(sp) + done));
  }
}
