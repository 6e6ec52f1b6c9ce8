// `heavy` and `light` call the leaf `work` for 3:1 steps. Argument: total seconds.
#include "workload.h"

OWN_FRAME static void work(long steps) {
  for (long i = 0; i < steps; ++i) __asm__ volatile("");
}

OWN_FRAME static void heavy(long steps) {
  work(3 * steps);
  NO_TAIL_CALL();
}

OWN_FRAME static void light(long steps) {
  work(steps);
  NO_TAIL_CALL();
}

int main(int argc, char** argv) {
  while (thread_cpu_seconds() < atof(argv[argc - 1])) {
    // Rounds of one length could keep step with the samples.
    const long steps = 500000 + random() % 1000000;
    heavy(steps);
    light(steps);
  }
}
