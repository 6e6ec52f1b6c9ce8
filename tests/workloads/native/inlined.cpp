// All its time goes to a loop that is inlined three deep, through every kind of C++ scope.
#include "workload.h"

#define INLINED __attribute__((always_inline))

namespace physics {
namespace {

INLINED inline void relax(long steps) {
  for (long i = 0; i < steps; ++i) __asm__ volatile("nop");  // line: relax
}

}  // namespace

template <class T>
struct Grid {
  INLINED void sweep(long steps) const {
    relax(steps);  // line: sweep
  }

  OWN_FRAME void solve(double seconds) const {
    const auto iterate = [&]() INLINED {
      sweep(400000);  // line: lambda
    };
    for (const double end = thread_cpu_seconds() + seconds; thread_cpu_seconds() < end;) {
      iterate();  // line: solve
    }
  }
};

}  // namespace physics

int main() {
  physics::Grid<double>().solve(0.2);  // line: main
  NO_TAIL_CALL();
}
