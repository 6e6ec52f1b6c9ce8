// Two OpenMP regions with 3:1 work. The function of the first keeps its frame, and that of the
// second is inlined into main(). With an argument, the work is done by tasks.
#include "workload.h"

namespace sim {

struct Grid {
  __attribute__((noinline)) void relax(double seconds);
  __attribute__((noinline)) void refine(double seconds);
};

void Grid::relax(double seconds) {
#pragma omp parallel num_threads(2)
  spin(seconds);  // line: relax
  NO_TAIL_CALL();
}

void Grid::refine(double seconds) {
#pragma omp parallel num_threads(2)
#pragma omp task
  spin(seconds);  // line: refine
  NO_TAIL_CALL();
}

__attribute__((always_inline)) static inline void smooth(double seconds) {
#pragma omp parallel num_threads(2)
  spin(seconds);  // line: smooth
}

}  // namespace sim

int main(int argc, char**) {
  sim::Grid grid;
  if (argc > 1) {
    grid.refine(0.15);
    return 0;
  }
  grid.relax(0.6);   // line: first
  sim::smooth(0.2);  // line: second
  NO_TAIL_CALL();
}
