// Launches OpenMP regions on two threads, the second of which it names "worker". In the last
// region both threads run generated code, which gets its names only when the program ends.
#define _GNU_SOURCE
#include <omp.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

enum { slot_size = 64 };
static const double step_seconds = 0.12;
static char* generated;

OWN_FRAME static void name_worker(void) {
  if (omp_get_thread_num() == 1) pthread_setname_np(pthread_self(), "worker");
}

OWN_FRAME static void for_first(void) { spin(step_seconds); }
OWN_FRAME static void for_second(void) { spin(step_seconds); }

OWN_FRAME static void for_worker_alone(void) {
  if (omp_get_thread_num() == 1) spin(step_seconds);
}

extern const char __start_loop_code[], __stop_loop_code[];

__attribute__((section("loop_code"), used)) static void loop(long count) {
  while (count-- > 0) __asm__ volatile("");
}

// One call site runs both pieces of code, so their stacks differ only in the last address.
OWN_FRAME static void for_generated(void) {
  for (volatile long slot = 0; slot < 2; ++slot) {
    const double end = thread_cpu_seconds() + step_seconds;
    while (thread_cpu_seconds() < end) ((void (*)(long))(generated + slot * slot_size))(1000000);
  }
}

static void generate_code(void) {
  const int protection = PROT_READ | PROT_WRITE | PROT_EXEC;
  generated = mmap(NULL, 2 * slot_size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (long slot = 0; slot < 2; ++slot) {
    memcpy(generated + slot * slot_size, __start_loop_code, __stop_loop_code - __start_loop_code);
  }
  __builtin___clear_cache(generated, generated + 2 * slot_size);
}

static int write_perf_map(void) {
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* const map = fopen(path, "w");
  fprintf(map, "%p %x one\n%p %x two\n", generated, slot_size, generated + slot_size, slot_size);
  return fclose(map);
}

// A function that launches one region, in which each thread calls `work`.
#define LAUNCHER(name, work)                       \
  OWN_FRAME static void name(void) {               \
    _Pragma("omp parallel num_threads(2)") work(); \
    NO_TAIL_CALL();                                \
  }
LAUNCHER(start_pool, name_worker)
LAUNCHER(launch_first, for_first)
LAUNCHER(launch_second, for_second)
LAUNCHER(launch_and_sleep, for_worker_alone)
LAUNCHER(launch_generated, for_generated)

int main(void) {
  generate_code();
  start_pool();
  launch_first();
  launch_second();
  launch_and_sleep();
  launch_generated();
  return write_perf_map();
}
