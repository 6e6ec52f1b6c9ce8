// Prints the event that a profiler should choose here, by trying to count its own cycles.
#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

int main(void) {
  // A period makes the kernel refuse a counter that can count but not interrupt.
  struct perf_event_attr cycles = {.type = PERF_TYPE_HARDWARE,
                                   .size = sizeof cycles,
                                   .config = PERF_COUNT_HW_CPU_CYCLES,
                                   .sample_period = 1000000000,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1};
  const int counter = (int)syscall(SYS_perf_event_open, &cycles, 0, -1, -1, 0);
  spin(0.1);
  uint64_t count = 0;
  const int counts = counter >= 0 && read(counter, &count, sizeof count) > 0 && count > 0;
  puts(counts ? "cycles" : "cpu-clock");
}
