// What the C and C++ workloads share.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

// A function that keeps its own frame and its own name.
#ifdef __clang__
#define OWN_FRAME __attribute__((noinline))
#else
#define OWN_FRAME __attribute__((noipa))
#endif
// Goes after a call, so that the call does not become a jump.
#define NO_TAIL_CALL() __asm__ volatile("")

static inline double thread_cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Burns CPU time in the caller's own frame.
__attribute__((always_inline)) static inline void spin(double seconds) {
  const double end = thread_cpu_seconds() + seconds;
  while (thread_cpu_seconds() < end) {
    for (long i = 0; i < 400000; ++i) __asm__ volatile("");
  }
}

// Tells the test that it may attach, and waits until it has.
static inline void await_profiler(void) {
  char line[16];
  puts("ready");
  fflush(stdout);
  if (!fgets(line, sizeof line, stdin)) exit(1);
}
