// `heavy` and `light` call `work` for 3:1 CPU time. Arguments: total seconds; "wait" to await a
// profiler.
#include "workload.h"

OWN_FRAME static void work(double seconds) { spin(seconds); }

OWN_FRAME static void heavy(void) {
  work(0.03);
  NO_TAIL_CALL();
}

OWN_FRAME static void light(void) {
  work(0.01);
  NO_TAIL_CALL();
}

int main(int argc, char** argv) {
  if (argc > 2) await_profiler();
  const double end = thread_cpu_seconds() + atof(argv[1]);
  while (thread_cpu_seconds() < end) {
    heavy();
    light();
  }
  puts("done");
  return 0;
}
