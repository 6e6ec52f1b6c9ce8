// Times Julia's collections through its own callbacks. Base.gc_time_ns() would give wall time.

#include <stdio.h>
#include <time.h>

void jl_gc_set_cb_pre_gc(void (*callback)(int), int enable);
void jl_gc_set_cb_post_gc(void (*callback)(int), int enable);

static double collector_seconds;

static double thread_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static void before_collection(int full) { collector_seconds -= thread_seconds(); }
static void after_collection(int full) { collector_seconds += thread_seconds(); }

double start_timing(void) {
  jl_gc_set_cb_pre_gc(before_collection, 1);
  jl_gc_set_cb_post_gc(after_collection, 1);
  return thread_seconds();
}

void print_times(double start) {
  printf("{\"collector\": %f, \"all\": %f}\n", collector_seconds, thread_seconds() - start);
  fflush(stdout);
}
