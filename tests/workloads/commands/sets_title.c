// Sets its title as Python's setproctitle does: it moves its environment, and fills the memory of
// the old one with zeros. Then it and a child work.
#define _GNU_SOURCE
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

int main(int argc, char** argv, char** variables) {
  (void)argc;
  char* end = argv[0];
  for (char** variable = variables; *variable; ++variable) {
    end = *variable + strlen(*variable);
    putenv(strdup(*variable));
  }
  memset(argv[0], 0, (size_t)(end - argv[0]));
  strcpy(argv[0], "worker");

  await_profiler();
  const pid_t child = fork();
  spin(0.2);
  if (child > 0) waitpid(child, NULL, 0);
  return 0;
}
