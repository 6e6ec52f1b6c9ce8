// Spends its time at the end of a stack that is hard to walk. Its argument says which.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "workload.h"

OWN_FRAME void hot(void) { spin(0.2); }

OWN_FRAME void handler(int signal) {
  (void)signal;
  hot();
  _exit(0);
}

// The signal finds it at its very first byte, so the byte before is another function's.
OWN_FRAME void neighbour(void) { puts("not called"); }
OWN_FRAME void faults_at_once(volatile int* nowhere) { *nowhere = 1; }

OWN_FRAME void interrupted(int flags) {
  static char own_stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = own_stack, .ss_size = sizeof own_stack}, NULL);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
  faults_at_once(NULL);
  NO_TAIL_CALL();
}

OWN_FRAME __attribute__((noreturn)) void never_returns(void) {
  hot();
  exit(0);
}

// Its return address is the first byte of the next function.
OWN_FRAME void ends_in_call(void) { never_returns(); }
OWN_FRAME void next_function(void) { puts("not called"); }

OWN_FRAME void reads_clock(void) {
  struct timespec now;
  for (const double end = thread_cpu_seconds() + 0.3; thread_cpu_seconds() < end;) {
    for (int i = 0; i < 20000; ++i) clock_gettime(CLOCK_MONOTONIC, &now);
  }
}

OWN_FRAME void recurse(int depth) {
  if (depth > 1) {
    recurse(depth - 1);
  } else {
    hot();
  }
  NO_TAIL_CALL();
}

OWN_FRAME void large_array(int touch) {
  char array[100 << 10];
  if (touch) memset(array, 1, sizeof array);
  __asm__ volatile("" : : "r"(array) : "memory");
  hot();
  NO_TAIL_CALL();
}

OWN_FRAME void coroutine(void) {
  hot();
  NO_TAIL_CALL();
}

OWN_FRAME void switches_context(void) {
  static char stack[1 << 16];
  ucontext_t back, other;
  getcontext(&other);
  other.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  other.uc_link = &back;
  makecontext(&other, coroutine, 0);
  swapcontext(&back, &other);
}

OWN_FRAME void* idle(void* nothing) { return nothing; }

OWN_FRAME void starts_tasks(void) {
  for (const double end = thread_cpu_seconds() + 0.3; thread_cpu_seconds() < end;) {
    pthread_t thread;
    pthread_create(&thread, NULL, idle, NULL);
    pthread_join(thread, NULL);
    const pid_t child = vfork();
    if (child == 0) _exit(0);
    waitpid(child, NULL, 0);
  }
}

// From no_cfi.S in the processor's folder.
void assembly(void (*callee)(void));

int main(int argc, char** argv) {
  const char* stack = argv[argc - 1];
  if (!strcmp(stack, "signal")) interrupted(0);
  if (!strcmp(stack, "signal-stack")) interrupted(SA_ONSTACK);
  if (!strcmp(stack, "noreturn")) ends_in_call();
  if (!strcmp(stack, "clock")) reads_clock();
  if (!strcmp(stack, "recursion")) recurse(300);
  if (!strcmp(stack, "touched")) large_array(1);
  if (!strcmp(stack, "untouched")) large_array(0);
  if (!strcmp(stack, "context")) switches_context();
  if (!strcmp(stack, "tasks")) starts_tasks();
  if (!strcmp(stack, "assembly")) assembly(hot);
}
