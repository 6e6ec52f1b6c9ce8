// planted FAULT [mended]: as planted.py, for two OpenMP threads.

#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static _Thread_local volatile unsigned long state;
static double working;  // Seconds, of all threads.

static __attribute__((always_inline)) inline void work(long count) {
  const double start = omp_get_wtime();
  for (long i = 0; i < count; ++i) state = state * 31 + 7;  // line: work
#pragma omp atomic
  working += omp_get_wtime() - start;
}

// The later iterations cost more.
static void uneven(int mended) {
  omp_set_schedule(mended ? omp_sched_dynamic : omp_sched_static, 0);
#pragma omp parallel for schedule(runtime)
  for (int i = 0; i < 200; ++i) work(1000L * i);
}

static void serial_part(int mended) {
#pragma omp parallel num_threads(mended ? 1 : 2)
  work(2000);
  work(20000);
}

int main(int argc, char** argv) {
  omp_set_num_threads(2);
  while (working < 3) (strcmp(argv[1], "uneven") == 0 ? uneven : serial_part)(argc > 2);
  printf("%f\n", 1 - working * CLOCKS_PER_SEC / (double)clock());
}
