// Fills the profiler's rings with deep stacks, then loads the library that it is given, and runs
// its function `late` once it is told to. Given a program and a library, it does the same
// after an exec() of that program, which is a copy of itself.
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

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
  if (!getenv("RINGS_ARE_FULL")) {
    await_profiler();
    fill_rings();
  }
  if (argc > 2) return setenv("RINGS_ARE_FULL", "1", 1) || execv(argv[1], argv + 1);
  void (*late)(void) = (void (*)(void))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "late");
  await_profiler();
  late();
  return 0;
}
