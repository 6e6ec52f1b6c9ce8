// Fills the profiler's rings with deep stacks, then loads the library that it is given, and runs
// its function `late` once it is told to.
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

OWN_FRAME static void fill_rings(void) {
  char array[100 << 10];
  memset(array, 1, sizeof array);
  __asm__ volatile("" : : "r"(array) : "memory");
  spin(1.5);
  // Small records, for the room that is too little for a sample.
  for (int i = 0; i < 10000; ++i)
    munmap(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  await_profiler();
  fill_rings();
  void (*late)(void) = (void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "late");
  await_profiler();
  late();
  return 0;
}
