// Holds memory in several ways, and prints the MB that each marked line has at the peak.
// With "fork", two children share it, and write to some. With "wait", it waits to be attached to.
// With "stall", it stops its profiler for a while, as a crowded machine does.

#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MB 1000000L

static void* volatile escaped;

static char* kept(char* memory) { return escaped = memory; }

static double resident(void) {
  long mapped = 0, pages = 0;
  FILE* counts = fopen("/proc/self/statm", "r");
  if (fscanf(counts, "%ld %ld", &mapped, &pages) != 2) exit(1);
  fclose(counts);
  return (double)pages * getpagesize() / MB;
}

static char* map(long bytes, int sharing) {
  return kept(
      mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

static void alone(void) {
  for (int round = 0; round < 5; ++round) {
    char* temporary = kept(malloc(150 * MB));
    memset(temporary, 1, 150 * MB);  // line: temporary
    free(kept(temporary));
  }
  memset(kept(malloc(300 * MB)), 1, 300 * MB);     // line: first
  memset(kept(malloc(60 * MB)), 1, 60 * MB);       // line: second
  char* reserved = map(100000 * MB, MAP_PRIVATE);  // line: reserved
  memset(reserved + 50000 * MB, 1, 120 * MB);      // line: filled
  char* returned = map(200 * MB, MAP_PRIVATE);
  memset(returned, 1, 200 * MB);  // line: half returned
  madvise(returned, 100 * MB, MADV_DONTNEED);
  const int zeros = open("/dev/zero", O_RDONLY);
  char* buffer = kept(malloc(200 * MB));
  if (read(zeros, buffer, 200 * MB) != 200 * MB) exit(1);  // line: read
  char* grown = NULL;
  for (long size = 0; size < 100 * MB; size += 10 * MB) {
    grown = kept(realloc(grown, size + 10 * MB));
    memset(grown + size, 1, 10 * MB);  // line: grown
  }
  // Each takes 64 bytes with its header.
  for (long i = 0; i < 2 * MB; ++i) memset(kept(malloc(56)), 1, 56);  // line: objects
  sleep(1);
  printf(
      "{\"resident\": %f, \"lines\": {\"temporary\": 0, \"first\": 300, \"second\": 60, "
      "\"reserved\": 0, \"filled\": 120, \"half returned\": 100, \"read\": 200, "
      "\"grown\": 100, \"objects\": 128}}\n",
      resident());
}

static void with_children(void) {
  char* inherited = kept(malloc(300 * MB));
  memset(inherited, 1, 300 * MB);  // line: inherited
  char* shared = map(100 * MB, MAP_SHARED);
  memset(shared, 1, 100 * MB);  // line: shared
  const double before = resident();
  for (int child = 0; child < 2; ++child) {
    if (fork() != 0) continue;
    kept(memchr(shared, 0, 100 * MB));
    memset(inherited, 2, 80 * MB);  // line: copied
    sleep(2);
    _exit(0);
  }
  while (wait(NULL) > 0) continue;
  printf("{\"resident\": %f, \"lines\": {\"inherited\": 300, \"shared\": 100, \"copied\": 160}}\n",
         before + 160);
}

static void attached(void) {
  memset(kept(malloc(200 * MB)), 1, 200 * MB);  // line: early
  puts("ready");
  fflush(stdout);
  getchar();
  sleep(1);
  memset(kept(malloc(100 * MB)), 1, 100 * MB);  // line: late
  sleep(1);
  printf("{\"resident\": %f, \"lines\": {\"early\": 0, \"late\": 100}}\n", resident());
}

static void stalled(void) {
  char* gone = kept(malloc(200 * MB));
  memset(gone, 1, 200 * MB);  // line: gone
  sleep(1);
  kill(getppid(), SIGSTOP);
  usleep(50000);
  free(kept(gone));
  char* successor = kept(malloc(300 * MB));
  for (long i = 0; i < 300 * MB; i += 1000) successor[i] = 1;  // line: successor
  kill(getppid(), SIGCONT);
  sleep(1);
  printf("{\"resident\": %f, \"lines\": {\"gone\": 0, \"successor\": 300}}\n", resident());
}

int main(int count, char** words) {
  if (count < 2) {
    alone();
  } else if (strcmp(words[1], "fork") == 0) {
    with_children();
  } else if (strcmp(words[1], "stall") == 0) {
    stalled();
  } else {
    attached();
  }
}
