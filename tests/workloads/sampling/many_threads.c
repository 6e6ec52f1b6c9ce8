// Works in its main thread and in 200 new ones. Prints its CPU time, and that of each kind of work.
#define _GNU_SOURCE
#include <linux/sched.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "workload.h"

enum { thread_count = 200 };

OWN_FRAME static void in_main_thread(void) { spin(8); }
OWN_FRAME static void in_brief_thread(void) { spin(0.06); }
OWN_FRAME static void in_long_thread(void) { spin(0.18); }

static double spent[thread_count];

// The time in which this thread's cycles count. An ordinary user's leave the kernel out.
static double counted_seconds(void) {
  struct rusage used;
  getrusage(RUSAGE_THREAD, &used);
  return geteuid() == 0 ? thread_cpu_seconds() : used.ru_utime.tv_sec + used.ru_utime.tv_usec / 1e6;
}

static void* work(void* argument) {
  double* own = argument;
  (own - spent) % 4 == 0 ? in_long_thread() : in_brief_thread();
  *own = counted_seconds();
  return NULL;
}

int main(void) {
  // Under emulation, a profiler needs more than its fair share, a hundredth of a CPU.
  sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
  pthread_t threads[thread_count];
  for (int i = 0; i < thread_count; ++i) pthread_create(&threads[i], NULL, work, &spent[i]);
  const double start = counted_seconds();
  in_main_thread();
  const double main_thread = counted_seconds() - start;
  double brief = 0;
  double lasting = 0;
  for (int i = 0; i < thread_count; ++i) {
    pthread_join(threads[i], NULL);
    *(i % 4 == 0 ? &lasting : &brief) += spent[i];
  }
  printf(
      "{\"all\": %f, \"work\": {\"in_main_thread\": %f, \"in_brief_thread\": %f, "
      "\"in_long_thread\": %f}}\n",
      (double)clock() / CLOCKS_PER_SEC, main_thread, brief, lasting);
}
