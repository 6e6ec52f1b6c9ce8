// Tells when a sample shows code that none has shown before. The reader must look that up while it
// exists, whereas other samples can wait.
#pragma once

#include "sampling/bpf/program/kernel_types.h"
#include "sampling/bpf/program/task.h"

#define NEWS_SLOT_BITS 14

// All CPUs write these without a lock. A race or a collision costs one needless wake-up.
static uint32_t seen_code[1 << NEWS_SLOT_BITS];
static uint64_t last_news;

// `code` is any number that stands for a piece of the process's code.
static __always_inline bool is_news(int32_t pid, uint64_t code) {
  const uint64_t hash = (code ^ (uint64_t)pid << 40) * 0x9E3779B97F4A7C15;
  uint32_t* slot = &seen_code[hash >> (64 - NEWS_SLOT_BITS)];
  const uint32_t tag = hash >> 16;
  if (*slot == tag) return false;
  *slot = tag;
  return true;
}

// A reader that was woken comes back after the interval unasked.
static __always_inline bool must_break_news(uint64_t now) {
  if (settings.news_interval == 0 || now - last_news < settings.news_interval) return false;
  last_news = now;
  return true;
}
