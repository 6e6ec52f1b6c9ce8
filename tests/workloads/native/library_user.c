// Calls library.c. With an argument, it waits for the profiler first.
#include "workload.h"

void enter_library(void);

int main(int argc, char** argv) {
  (void)argv;
  if (argc > 1) await_profiler();
  enter_library();
}
