// Two lines take turns launching one OpenMP region, for 3:1 work. The region runs `for_first` or
// `for_second`, which shows in each sample which line launched it.
// Arguments: iterations of the smaller region; total CPU seconds of the main thread.
#include "workload.h"

enum { pieces = 64 };

OWN_FRAME static void for_first(long iterations) {
  for (long i = 0; i < iterations; ++i) __asm__ volatile("nop");
}

OWN_FRAME static void for_second(long iterations) {
  for (long i = 0; i < iterations; ++i) __asm__ volatile("nop");
}

OWN_FRAME static void region(void (*work)(long), int units, long iterations) {
#pragma omp parallel for schedule(dynamic) num_threads(2)
  for (int piece = 0; piece < units * pieces; ++piece) work(iterations / pieces);
  NO_TAIL_CALL();
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const long iterations = atol(argv[1]);
  while (thread_cpu_seconds() < atof(argv[2])) {
    region(for_first, 3, iterations);   // first
    region(for_second, 1, iterations);  // second
  }
  return 0;
}
