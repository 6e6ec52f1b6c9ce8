// Has the symbols of a CPython that is yet to come.
#include "workload.h"

const unsigned long Py_Version = 0x036300F0;
char _PyRuntime[4096] = "xdebugpy";

OWN_FRAME void PyEval_EvalFrameEx(void) { spin(0.3); }

int main(void) {
  PyEval_EvalFrameEx();
  return 0;
}
