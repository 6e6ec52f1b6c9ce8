// deep_callers SECONDS [IDLE_THREADS]: two callers take turns of that length, on average, at one
// function with a large frame. Each has it run a leaf of its own, which tells the true caller.
// Given a number of idle threads, it starts them and waits for the profiler.
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "workload.h"

#ifndef FRAME_KB
#define FRAME_KB 100
#endif

OWN_FRAME static void first_leaf(double seconds) {
  spin(seconds);
  NO_TAIL_CALL();
}

OWN_FRAME static void second_leaf(double seconds) {
  NO_TAIL_CALL();
  spin(seconds);
  NO_TAIL_CALL();
}

OWN_FRAME static void large_frame(void (*leaf)(double), double seconds) {
  char frame[FRAME_KB * 1000];
  // The kernel's copy stops at a page that has never been touched.
  for (size_t at = 0; at < sizeof frame; at += 2048) frame[at] = 0;
  leaf(seconds);
  __asm__ volatile("" : : "r"(frame) : "memory");
}

OWN_FRAME static void first_caller(double seconds) {
  large_frame(first_leaf, seconds);
  NO_TAIL_CALL();
}

OWN_FRAME static void second_caller(double seconds) {
  large_frame(second_leaf, seconds);
  NO_TAIL_CALL();
}

static void* idle(void* none) {
  pause();
  return none;
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (argc > 2) {
    pthread_t thread;
    for (int left = atoi(argv[2]); left > 0; --left) pthread_create(&thread, NULL, idle, NULL);
    await_profiler();
  }
  const double turn = atof(argv[1]);
  while (thread_cpu_seconds() < 2) {
    first_caller(turn * (0.5 + drand48()));
    second_caller(turn * (0.5 + drand48()));
  }
  return 0;
}
