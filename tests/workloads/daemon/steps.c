// Takes steps from its arguments, or else from stdin, where it answers each with "done":
//   open SECONDS, secret SECONDS   spend CPU time in open_work or secret_work
//   pulse SECONDS                  the same as open, for ever, with rests between
//   descend DEPTH                  work at each depth of a recursion whose name has 32 KiB
//   hide 0                         stop being dumpable
//   run COMMAND                    run it and wait
//   shell COMMAND                  become a shell that runs it
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "workload.h"

OWN_FRAME static void open_work(double seconds) { spin(seconds); }
OWN_FRAME static void secret_work(double seconds) { spin(seconds); }

#define TIMES_8(text) text text text text text text text text
OWN_FRAME static void descend(int depth) __asm__(TIMES_8(TIMES_8(TIMES_8(TIMES_8("descend_")))));

static void descend(int depth) {
  spin(0.002);
  if (depth > 1) descend(depth - 1);
  NO_TAIL_CALL();
}

static void take_step(const char* step, const char* argument) {
  const double seconds = strtod(argument, NULL);
  if (strcmp(step, "open") == 0) open_work(seconds);
  if (strcmp(step, "secret") == 0) secret_work(seconds);
  if (strcmp(step, "descend") == 0) descend(atoi(argument));
  if (strcmp(step, "hide") == 0 && prctl(PR_SET_DUMPABLE, 0) != 0) exit(1);
  if (strcmp(step, "run") == 0 && system(argument) != 0) exit(1);
  if (strcmp(step, "shell") == 0) exit(execl("/bin/sh", "sh", "-c", argument, NULL));
  while (strcmp(step, "pulse") == 0) {
    open_work(seconds);
    usleep(100000);
  }
}

int main(int argc, char** argv) {
  for (int i = 1; i + 1 < argc; i += 2) take_step(argv[i], argv[i + 1]);
  if (argc > 1) return 0;

  setvbuf(stdout, NULL, _IOLBF, 0);
  puts("ready");
  char step[16];
  char argument[256];
  while (scanf("%15s %255[^\n]", step, argument) == 2) {
    take_step(step, argument);
    puts("done");
  }
  return 0;
}
