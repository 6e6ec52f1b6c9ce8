// Spins for SECONDS in a function called NAME, and then runs its arguments in its place.
#include <unistd.h>

#include "workload.h"

OWN_FRAME void NAME(void) { spin(SECONDS); }

int main(int argc, char** argv) {
  NAME();
  return argc > 1 ? execv(argv[1], argv + 1) : 0;
}
