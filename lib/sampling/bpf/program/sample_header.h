// What the BPF program writes to its ring. Plain C, as both sides share it.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#ifdef __cplusplus
namespace hotline {
#endif

enum {
  // Threaded OpenBLAS needs 230 KB.
  max_bpf_stack_bytes = 512 << 10,
  // The stack is copied in aligned pieces that never span two pages.
  stack_piece_bytes = 4096,
  max_kernel_frames = 127,  // The kernel's own default.
  max_register_count = 33,  // Enough for every architecture.
};

// The pieces of the stack follow it, starting with the one that holds the stack pointer, then the
// InterpreterFrames, and then the CopiedBlocks.
struct BpfSampleHeader {
  uint64_t time;
  uint64_t counter;  // Its id; 0 for a thread that is going to sleep.
  uint64_t weight;
  int32_t pid;
  int32_t tid;
  uint32_t stack_bytes;  // 0 when there is no user context, and the registers are not valid.
  uint32_t kernel_frame_count;
  uint32_t interpreter_frame_count;
  uint16_t interpreter_is_cut;
  uint16_t copied_block_count;
  uint64_t registers[max_register_count];     // NOLINT(modernize-avoid-c-arrays) By DWARF number.
  uint64_t kernel_frames[max_kernel_frames];  // NOLINT(modernize-avoid-c-arrays)
};

#ifdef __cplusplus
}  // namespace hotline
#endif
