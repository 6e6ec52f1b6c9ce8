// deep_stack DEPTH SECONDS: works under DEPTH frames of 1 KiB, on the main thread and then on
// another.
#include <pthread.h>
#include <string.h>

#include "workload.h"

static int depth;
static double seconds;

OWN_FRAME static void bottom(void) { spin(seconds); }

OWN_FRAME static void descend(int remaining) {
  char frame[1024];
  memset(frame, remaining, sizeof frame);
  if (remaining > 1) {
    descend(remaining - 1);
  } else {
    bottom();
  }
  __asm__ volatile("" : : "r"(frame) : "memory");
}

OWN_FRAME static void* top(void* none) {
  descend(depth);
  NO_TAIL_CALL();
  return none;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  depth = atoi(argv[1]);
  seconds = atof(argv[2]);
  pthread_t thread;
  top(NULL);
  return pthread_create(&thread, NULL, top, NULL) || pthread_join(thread, NULL);
}
