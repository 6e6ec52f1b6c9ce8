// A CPython extension whose routines burn CPU time. The two plain ones are as alike as can be, and
// save no registers, so that the native stack tells as little as possible about their callers.
#include <Python.h>

#include "workload.h"

#define COUNTING_ROUTINE(name)                                                     \
  OWN_FRAME static PyObject* name(PyObject* self, PyObject* count) {               \
    for (long left = PyLong_AsLong(count); left > 0; --left) __asm__ volatile(""); \
    Py_INCREF(self);                                                               \
    return self;                                                                   \
  }

COUNTING_ROUTINE(first_routine)
COUNTING_ROUTINE(second_routine)

static PyObject* without_gil(PyObject* self, PyObject* seconds) {
  const double length = PyFloat_AsDouble(seconds);
  PyThreadState* const state = PyEval_SaveThread();
  spin(length);
  PyEval_RestoreThread(state);
  Py_INCREF(self);
  return self;
}

static PyObject* call_back(PyObject* self, PyObject* function) {
  PyObject* const result = PyObject_CallNoArgs(function);
  NO_TAIL_CALL();
  return result;
}

OWN_FRAME static void burn(double seconds) { spin(seconds); }

// Its frame is larger than the perf ring's copy of the stack.
OWN_FRAME static void hold_array(double seconds) {
  volatile char array[100 << 10];
  for (size_t i = 0; i < sizeof array; i += 1024) array[i] = 1;
  burn(seconds);
  NO_TAIL_CALL();
}

static PyObject* with_huge_frame(PyObject* self, PyObject* seconds) {
  hold_array(PyFloat_AsDouble(seconds));
  Py_INCREF(self);
  return self;
}

static PyMethodDef methods[] = {{"first", first_routine, METH_O},
                                {"second", second_routine, METH_O},
                                {"without_gil", without_gil, METH_O},
                                {"call_back", call_back, METH_O},
                                {"with_huge_frame", with_huge_frame, METH_O},
                                {NULL}};

static PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {0}};

static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "routines", .m_methods = methods,
                                    .m_slots = slots};

PyMODINIT_FUNC PyInit_routines(void) { return PyModuleDef_Init(&module); }
