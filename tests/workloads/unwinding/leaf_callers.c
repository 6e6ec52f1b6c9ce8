// `heavy` and `light` call the leaf `work` for 3:1 steps. Argument: total seconds.
#include "workload.h"

OWN_FRAME static void work(long steps) {
  for (long i = 0; i < steps; ++i) __asm__ volatile("");
}

OWN_FRAME static void heavy(void) {
  work(3000000);
  NO_TAIL_CALL();
}

OWN_FRAME static void light(void) {
  work(1000000);
  NO_TAIL_CALL();
}

int main(int argc, char** argv) {
  while (thread_cpu_seconds() < atof(argv[argc - 1])) {
    heavy();
    light();
  }
}
