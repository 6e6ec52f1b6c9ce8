// Starts threads and processes in the way that its first argument names.
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

typedef void* Work(void*);

static pthread_barrier_t all_started;

static pthread_t start(Work* work) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, work, NULL) != 0) exit(1);
  return thread;
}

#define WORKER(name)                        \
  OWN_FRAME static void* name(void* none) { \
    pthread_barrier_wait(&all_started);     \
    spin(0.2);                              \
    return none;                            \
  }
WORKER(early0)
WORKER(early1)
WORKER(early2)
WORKER(early3)
WORKER(late0)
WORKER(late1)
WORKER(late2)
WORKER(late3)

static void before_and_after(void) {
  Work* const workers[8] = {early0, early1, early2, early3, late0, late1, late2, late3};
  pthread_t threads[8];
  pthread_barrier_init(&all_started, NULL, 8);
  for (int i = 0; i < 8; ++i) {
    if (i == 4) await_profiler();
    threads[i] = start(workers[i]);
  }
  for (int i = 0; i < 8; ++i) pthread_join(threads[i], NULL);
}

static void* idle(void* none) {
  pause();
  return none;
}

static void crowd(int size, const char* command) {
  pthread_barrier_init(&all_started, NULL, 2);
  for (int i = 0; i < size; ++i) start(idle);
  const pthread_t early = start(early0);
  await_profiler();
  pthread_join(start(late0), NULL);
  pthread_join(early, NULL);
  if (command && system(command) != 0) exit(1);
}

static pthread_t main_thread;

OWN_FRAME static void* survivor(void* waits) {
  pthread_join(main_thread, NULL);
  if (waits) await_profiler();
  spin(0.3);
  return NULL;
}

static void outlive_main(int waits) {
  pthread_t thread;
  main_thread = pthread_self();
  pthread_create(&thread, NULL, survivor, waits ? &main_thread : NULL);
  pthread_exit(NULL);
}

OWN_FRAME static void* brief(void* none) {
  spin(0.002);
  return none;
}

static void* nothing(void* none) { return none; }

// Never works for a whole period between two of its threads.
OWN_FRAME static void spawner(void) {
  while (thread_cpu_seconds() < 0.5) {
    for (long i = 0; i < 300000; ++i) __asm__ volatile("");
    pthread_join(start(nothing), NULL);
  }
}

static void run_children(int count, char** programs, int kinds) {
  for (int i = 0; i < count; ++i) {
    if (fork() == 0) _exit(execl(programs[i % kinds], programs[i % kinds], NULL));
    wait(NULL);
  }
}

// threads crowd SIZE [COMMAND]: runs the command last.
// threads children ROUNDS COUNT PROGRAM...: runs COUNT children in each round.
int main(int argc, char** argv) {
  const char* way = argv[1];
  if (!strcmp(way, "before-and-after")) before_and_after();
  if (!strcmp(way, "crowd")) crowd(atoi(argv[2]), argv[3]);
  if (!strcmp(way, "outlive-main")) outlive_main(argc > 2);
  if (!strcmp(way, "spawner")) spawner();
  if (!strcmp(way, "brief")) {
    for (int i = 0; i < 250; ++i) pthread_join(start(brief), NULL);
  }
  if (!strcmp(way, "children")) {
    for (int round = 0; round < atoi(argv[2]); ++round) {
      await_profiler();
      run_children(atoi(argv[3]), argv + 4, argc - 4);
    }
  }
  return 0;
}
