// A program that embeds libpython.
#include <Python.h>

#include "workload.h"

OWN_FRAME static int run_script(int argc, char** argv) {
  const int status = Py_BytesMain(argc, argv);
  NO_TAIL_CALL();
  return status;
}

int main(int argc, char** argv) { return run_script(argc, argv); }
