// Half of its time goes to a part of `mostly_fast` that the compiler moves away.
#include "workload.h"

__attribute__((cold)) OWN_FRAME void rare(void) {}

OWN_FRAME void mostly_fast(int is_rare) {
  if (is_rare) {
    rare();
    spin(0.15);
  }
  spin(0.15);
}

int main(void) {
  mostly_fast(1);
  NO_TAIL_CALL();
}
