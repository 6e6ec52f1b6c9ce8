// Fills the profiler's rings with deep stacks, then loads the library that it is given, and runs
// its function `late` once it is told to.
#include <dlfcn.h>
#include <string.h>

#include "workload.h"

OWN_FRAME static void fill_rings(void) {
  char array[100 << 10];
  memset(array, 1, sizeof array);
  __asm__ volatile("" : : "r"(array) : "memory");
  spin(1.5);
}

int main(int argc, char** argv) {
  await_profiler();
  fill_rings();
  void (*late)(void) = (void (*)(void))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "late");
  await_profiler();
  late();
  return 0;
}
