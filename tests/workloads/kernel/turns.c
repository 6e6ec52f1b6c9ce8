// turns SECONDS [pointers]: a computation, a long read() and page faults take turns of about 10 ms.
// It prints the CPU time of each. With "pointers", all three are called from one place.
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "workload.h"

static const double turn = 0.01;
static char buffer[4 << 20];
static int random_bytes;

OWN_FRAME static void compute(void) { spin(turn); }

OWN_FRAME static void long_read(void) {
  const double end = thread_cpu_seconds() + turn;
  while (thread_cpu_seconds() < end) {
    if (read(random_bytes, buffer, sizeof buffer) < 0) exit(1);
  }
}

OWN_FRAME static void page_faults(void) {
  const size_t size = 4 << 20;
  const double end = thread_cpu_seconds() + turn;
  while (thread_cpu_seconds() < end) {
    char* memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < size; at += 4096) ((volatile char*)memory)[at] = 1;
    munmap(memory, size);
  }
}

static double spent[3];

// Gives the time since the previous call to `step`.
OWN_FRAME static void charge(int step) {
  static double last;
  const double now = thread_cpu_seconds();
  if (step >= 0) spent[step] += now - last;
  last = now;
}

int main(int argc, char** argv) {
  static void (*volatile const steps[])(void) = {compute, long_read, page_faults};
  random_bytes = open("/dev/urandom", O_RDONLY);
  memset(buffer, 1, sizeof buffer);
  charge(-1);
  while (thread_cpu_seconds() < atof(argv[1])) {
    if (argc > 2) {
#pragma GCC unroll 1
      for (int step = 0; step < 3; ++step) {
        steps[step]();
        charge(step);
      }
    } else {
      compute();
      charge(0);
      long_read();
      charge(1);
      page_faults();
      charge(2);
    }
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("{\"compute\": %f, \"long_read\": %f, \"page_faults\": %f, ", spent[0], spent[1],
         spent[2]);
  printf("\"kernel\": %ld.%06ld, \"all\": %f}\n", usage.ru_stime.tv_sec, usage.ru_stime.tv_usec,
         thread_cpu_seconds());
}
