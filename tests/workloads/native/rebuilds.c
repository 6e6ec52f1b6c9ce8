// Two builds of library.c take turns at one path, as when a code generator is called again and
// again. Arguments: how the file is renewed ("unlink" or "overwrite"); CPU seconds in all.
#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "workload.h"

static const char path[] = "./generated.so";

__attribute__((always_inline)) static inline void run_as_generated(const char* build, int unlinks) {
  if (unlinks) unlink(path);
  const int from = open(build, O_RDONLY);
  const int to = open(path, O_CREAT | O_WRONLY | O_TRUNC, 0755);
  if (sendfile(to, from, NULL, 1 << 30) <= 0) exit(1);
  close(from);
  close(to);

  void* library = dlopen(path, RTLD_NOW);
  if (library == NULL) exit(1);
  ((void (*)(void))dlsym(library, "enter_library"))();
  dlclose(library);
}

OWN_FRAME static void run_a(int unlinks) { run_as_generated("a.so", unlinks); }
OWN_FRAME static void run_b(int unlinks) { run_as_generated("b.so", unlinks); }

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int unlinks = strcmp(argv[1], "unlink") == 0;
  while (thread_cpu_seconds() < atof(argv[2])) {
    run_a(unlinks);
    run_b(unlinks);
  }
  return 0;
}
