// interrupted KIB: reads the clock for a second above KIB of used stack, and prints the median
// length in microseconds of the interruptions that it notices.
#include <alloca.h>
#include <string.h>

#include "workload.h"

// Reading the clock is far quicker than the first; another task's turn is longer than the second.
enum { shortest_ns = 1000, longest_ns = 300000, most_gaps = 1 << 16 };

static long gaps[most_gaps];

static long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int by_length(const void* a, const void* b) { return (int)(*(long*)a - *(long*)b); }

int main(int argc, char** argv) {
  const size_t bytes = (size_t)atoi(argv[argc - 1]) << 10;
  __asm__ volatile("" : : "r"(memset(alloca(bytes), 1, bytes)) : "memory");
  size_t count = 0;
  for (long before = nanoseconds(), ran = 0; ran < 1000000000 && count < most_gaps;) {
    const long gap = nanoseconds() - before;
    before += gap;
    if (gap >= longest_ns) continue;
    ran += gap;
    if (gap > shortest_ns) gaps[count++] = gap;
  }
  qsort(gaps, count, sizeof *gaps, by_length);
  printf("%f\n", (double)gaps[count / 2] / 1000);
  return 0;
}
