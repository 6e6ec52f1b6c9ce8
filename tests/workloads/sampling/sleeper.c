// "naps SECONDS": sleeps 60% and computes 40%, in naps of that length. Prints the seconds of
// its computing that the host of a virtual machine took away.
// "ping-pong ROUNDS": two threads hand a byte to and fro; prints the CPU microseconds of a round.
// "both SECONDS": naps, while two other threads play ping-pong on one CPU.
#define _GNU_SOURCE
#include <limits.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "workload.h"

static double wall_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// The thread's CPU clock will not do for brief naps. The scheduler starts that clock when it wakes
// the thread, before the switch to it, and an idle virtual CPU is slow to get from one to the
// other. The task-clock counter runs only between the switches.
static double seconds_on_cpu(int task_clock) {
  uint64_t nanoseconds;
  if (read(task_clock, &nanoseconds, sizeof nanoseconds) < 0) return thread_cpu_seconds();
  return (double)nanoseconds * 1e-9;
}

static int open_task_clock(void) {
  struct perf_event_attr counter = {
      .type = PERF_TYPE_SOFTWARE,
      .size = sizeof counter,
      .config = PERF_COUNT_SW_TASK_CLOCK,
      .exclude_kernel = 1};  // Lets anyone open it; it counts all time.
  return (int)syscall(SYS_perf_event_open, &counter, 0, -1, -1, 0);
}

OWN_FRAME static void compute(void) { spin(0.02); }

// Returns how long it slept, which on a busy machine is longer than asked.
OWN_FRAME static double nap(double seconds, int task_clock) {
  const double start = wall_seconds() - seconds_on_cpu(task_clock);
  usleep((useconds_t)(seconds * 1e6));
  return wall_seconds() - seconds_on_cpu(task_clock) - start;
}

static void naps(double seconds) {
  const int task_clock = open_task_clock();
  double stolen = 0;
  for (double slept = 0; seconds_on_cpu(task_clock) < 0.8;) {
    stolen -= seconds_on_cpu(task_clock) - thread_cpu_seconds();
    compute();
    stolen += seconds_on_cpu(task_clock) - thread_cpu_seconds();
    const double due = 1.5 * seconds_on_cpu(task_clock);
    while (slept < due) slept += nap(seconds, task_clock);
  }
  printf("%f\n", stolen > 0 ? stolen : 0);
}

static int there[2];
static int back[2];

OWN_FRAME static void* pong(void* none) {
  for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) continue;
  return none;
}

OWN_FRAME static void ping(int rounds) {
  pthread_t other;
  if (pipe(there) != 0 || pipe(back) != 0 || pthread_create(&other, NULL, pong, NULL) != 0) exit(1);
  const clock_t start = clock();
  for (int round = 0; round < rounds; ++round) {
    char byte = 0;
    if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) exit(1);
  }
  printf("%f\n", (double)(clock() - start) / rounds);
}

static void* ping_for_ever(void* none) {
  cpu_set_t here;
  CPU_ZERO(&here);
  CPU_SET(sched_getcpu(), &here);
  sched_setaffinity(0, sizeof here, &here);
  ping(INT_MAX);
  return none;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  pthread_t other;
  if (!strcmp(argv[1], "both") && pthread_create(&other, NULL, ping_for_ever, NULL) != 0) return 1;
  if (!strcmp(argv[1], "ping-pong")) {
    ping(atoi(argv[2]));
  } else {
    naps(atof(argv[2]));
  }
  return 0;
}
