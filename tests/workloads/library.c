// A library whose one function is named by -DWORK=NAME, and lies in a section of its own.
#include "workload.h"

__attribute__((section("far_code"))) OWN_FRAME static void WORK(void) { spin(0.2); }

void enter_library(void) {
  WORK();
  NO_TAIL_CALL();
}
