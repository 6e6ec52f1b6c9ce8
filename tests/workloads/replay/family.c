// Does one thing after another: works, waits for a thread, waits for a forked child, waits for a
// child that runs another program, and works in a library that it loads only then.
// Arguments: the other program; the library, which has a function `late`.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static const double step_seconds = 0.12;

OWN_FRAME static void alone(void) { spin(step_seconds); }
OWN_FRAME static void before_renaming(void) { spin(step_seconds); }
OWN_FRAME static void in_thread(void) { spin(step_seconds); }
OWN_FRAME static void in_child(void) { spin(step_seconds); }
OWN_FRAME static void before_exec(void) { spin(step_seconds); }

OWN_FRAME static void* run_thread(void* none) {
  before_renaming();
  pthread_setname_np(pthread_self(), "helper");
  in_thread();
  return none;
}

OWN_FRAME static void wait_for_thread(void) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_thread, NULL) != 0) exit(1);
  pthread_join(thread, NULL);
}

OWN_FRAME static pid_t start_child(void) {
  const pid_t child = fork();
  if (child != 0) return child;
  in_child();
  _exit(0);
}

OWN_FRAME static pid_t start_program(const char* program) {
  const pid_t child = fork();
  if (child != 0) return child;
  before_exec();
  _exit(execl(program, program, NULL));
}

OWN_FRAME static void wait_for_child(pid_t child) {
  if (waitpid(child, NULL, 0) != child) exit(1);
}

OWN_FRAME static void wait_for_program(pid_t child) {
  if (waitpid(child, NULL, 0) != child) exit(1);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  alone();
  wait_for_thread();
  wait_for_child(start_child());
  wait_for_program(start_program(argv[1]));
  ((void (*)(void))dlsym(dlopen(argv[2], RTLD_NOW), "late"))();
  return 0;
}
