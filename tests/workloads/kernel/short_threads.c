// Computes for a second in threads of 4 ms each, and prints its user and kernel time.
#include <pthread.h>
#include <sys/resource.h>

#include "workload.h"

static void* work(void* unused) {
  spin(0.004);
  return unused;
}

static double seconds_in(struct timeval time) {
  return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

int main(void) {
  for (int i = 0; i < 250; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("{\"user\": %f, \"kernel\": %f}\n", seconds_in(usage.ru_utime),
         seconds_in(usage.ru_stime));
}
