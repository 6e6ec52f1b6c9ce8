// Loops of many kinds, one to a function. Each function that is named on the command line, or else
// every one, runs for the same CPU time.
#include <math.h>
#include <string.h>

#include "workload.h"

enum { size = 2000, stride = 5 };
#define KERNEL(name) \
  OWN_FRAME double name(long n, long step, double* restrict a, double* restrict b, int* restrict k)

KERNEL(triad) {
  for (long i = 0; i < n; ++i) a[i] = 2.5 * b[i] + 1;
  return 0;
}

KERNEL(quotient) {
  for (long i = 0; i < n; ++i) a[i] = 1 / (b[i] + 2);
  return 0;
}

KERNEL(integers) {
  for (long i = 0; i < n; ++i) k[i] = (k[i] + 7) & 1023;
  return 0;
}

KERNEL(squares) {
  double sum = 0;
  for (long i = 0; i < n; ++i) sum += b[i] * b[i];
  return sum;
}

KERNEL(exponentials) {
  for (long i = 0; i < n; ++i) a[i] = exp(b[i]);
  return 0;
}

KERNEL(column) {
  for (long i = 0; i < n; ++i) a[i * step] = 2.5 * b[i * step] + 1;
  return 0;
}

KERNEL(lookup) {
  for (long i = 0; i < n; ++i) a[k[i]] += 2.5 * b[i];
  return 0;
}

KERNEL(smoothing) {
  for (long i = 1; i < n; ++i) a[i] = 0.5 * a[i - 1] + b[i];
  return 0;
}

KERNEL(running_total) {
  double sum = 0;
  for (long i = 0; i < n; ++i) a[i] = sum += b[i];
  return 0;
}

KERNEL(search) {
  long i = 0;
  while (i < n && b[i] * b[i] < 9) ++i;
  return (double)i;
}

KERNEL(hash) {
  unsigned long state = 1;
  for (long i = 0; i < n; ++i) state = (state ^ k[i]) * 1099511628211UL;
  return (double)state;
}

KERNEL(chase) {
  double sum = 0;
  for (long i = 0, at = 0; i < n; ++i, at = k[at]) sum += b[at];
  return sum;
}

#define ROW(name) {#name, name}
static const struct {
  const char* name;
  double (*run)(long, long, double*, double*, int*);
} kernels[] = {ROW(triad),         ROW(quotient), ROW(integers), ROW(squares),
               ROW(exponentials),  ROW(column),   ROW(lookup),   ROW(smoothing),
               ROW(running_total), ROW(search),   ROW(hash),     ROW(chase)};

int main(int count, char** arguments) {
  static double a[size * stride], b[size * stride];
  static int k[size];
  for (int i = 0; i < size * stride; ++i) b[i] = drand48();
  for (int i = 0; i < size; ++i) k[i] = (int)(lrand48() % size);
  for (size_t i = 0; i < sizeof kernels / sizeof *kernels; ++i) {
    int is_wanted = count == 1;
    for (int j = 1; j < count; ++j) is_wanted |= strcmp(arguments[j], kernels[i].name) == 0;
    for (const double end = thread_cpu_seconds() + 0.6; is_wanted && thread_cpu_seconds() < end;) {
      for (int j = 0; j < 500; ++j) kernels[i].run(size, stride, a, b, k);
    }
  }
}
