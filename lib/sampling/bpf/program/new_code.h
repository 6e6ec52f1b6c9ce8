// Detects samples in code that no earlier sample showed. The reader is woken for those, because it
// must look the code up while it still exists. Other samples can wait.
#pragma once

#include "sampling/bpf/program/kernel_types.h"
#include "sampling/bpf/program/task.h"

#define SEEN_CODE_BITS 14

// All CPUs write these without a lock. A race or a collision costs one needless wake-up.
static uint32_t seen_code[1 << SEEN_CODE_BITS];
static uint64_t last_wakeup;

// `code` is any number that stands for a piece of the process's code.
static __always_inline bool is_new_code(int32_t pid, uint64_t code) {
  const uint64_t hash = (code ^ (uint64_t)pid << 40) * 0x9E3779B97F4A7C15;
  uint32_t* slot = &seen_code[hash >> (64 - SEEN_CODE_BITS)];
  const uint32_t tag = hash >> 16;
  if (*slot == tag) return false;
  *slot = tag;
  return true;
}

// Allows one wake-up in each interval. A reader that was woken comes back by itself after that
// long.
static __always_inline bool may_wake_reader(uint64_t now) {
  if (settings.wakeup_interval == 0 || now - last_wakeup < settings.wakeup_interval) return false;
  last_wakeup = now;
  return true;
}
