// deep_callers SECONDS: two callers take turns of that length, on average, at one function with a
// frame of 100 KB. Each has it run a leaf of its own, which tells the true caller.
#include <string.h>

#include "workload.h"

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
  char frame[100 * 1000];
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

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const double turn = atof(argv[1]);
  while (thread_cpu_seconds() < 2) {
    first_caller(turn * (0.5 + drand48()));
    second_caller(turn * (0.5 + drand48()));
  }
  return 0;
}
