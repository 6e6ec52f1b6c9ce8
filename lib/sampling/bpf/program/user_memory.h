// The running task's memory, copied a block at a time as it is first needed. A block costs hardly
// more than a word does, and holds several frames.
#pragma once

#include "sampling/bpf/program/kernel_types.h"

// Powers of two. A block lies within one page, so it is readable whole or not at all.
enum { memory_block_bytes = 512, memory_block_count = 8 };

struct InterpreterMemory {
  uint64_t starts[memory_block_count];
  uint8_t blocks[memory_block_count][memory_block_bytes];
};

// An entry for each of the two programs, as a counter's overflow can interrupt the other.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, 2);
  __type(key, uint32_t);
  __type(value, struct InterpreterMemory);
} user_memories SEC(".maps");

// `program` is 0 or 1.
static __always_inline struct InterpreterMemory* fresh_user_memory(uint32_t program) {
  struct InterpreterMemory* memory = bpf_map_lookup_elem(&user_memories, &program);
  const uint8_t starts_no_block = 0xff;
  if (memory) __builtin_memset(memory->starts, starts_no_block, sizeof memory->starts);
  return memory;
}

// Real fields are aligned, and so lie within one block.
static __always_inline uint64_t interpreter_load(struct InterpreterMemory* memory, uint64_t address,
                                                 uint32_t size) {
  const uint64_t start = address & -(uint64_t)memory_block_bytes;
  const uint64_t slot = address / memory_block_bytes % memory_block_count;
  if (memory->starts[slot] != start) {
    memory->starts[slot] = start;
    bpf_probe_read_user(memory->blocks[slot], memory_block_bytes, (const void*)start);
  }
  const void* field = &memory->blocks[slot][address & (memory_block_bytes - size)];
  if (size == sizeof(uint64_t)) return *(const uint64_t*)field;
  return size == sizeof(uint32_t) ? *(const uint32_t*)field : *(const uint8_t*)field;
}
