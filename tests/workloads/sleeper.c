// "naps SECONDS": sleeps 60% and computes 40%, in naps of that length.
// "ping-pong ROUNDS": two threads hand a byte to and fro; prints the CPU microseconds of a round.
// "both SECONDS": naps, while two other threads play ping-pong on one CPU.
#define _GNU_SOURCE
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "workload.h"

static double wall_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

OWN_FRAME static void compute(void) { spin(0.02); }

// Returns how long it slept, which on a busy machine is longer than asked.
OWN_FRAME static double nap(double seconds) {
  const double start = wall_seconds() - thread_cpu_seconds();
  usleep((useconds_t)(seconds * 1e6));
  return wall_seconds() - thread_cpu_seconds() - start;
}

static void naps(double seconds) {
  for (double slept = 0; thread_cpu_seconds() < 0.8;) {
    compute();
    const double due = 1.5 * thread_cpu_seconds();
    while (slept < due) slept += nap(seconds);
  }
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
