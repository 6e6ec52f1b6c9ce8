// A library whose one function is named by -DWORK=NAME, and lies in a section of its own.
#include "workload.h"

#ifndef SECONDS
#define SECONDS 0.2
#endif

__attribute__((section("far_code"))) OWN_FRAME static void WORK(void) { spin(SECONDS); }

void enter_library(void) {
  WORK();
  NO_TAIL_CALL();
}
