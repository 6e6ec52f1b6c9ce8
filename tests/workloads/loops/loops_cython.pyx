"""Loops of many kinds. main() runs each for the same CPU time."""

import time

cimport cython
import numpy as np


def checked(double[::1] a, double[::1] b):
    cdef Py_ssize_t i
    for i in range(a.shape[0]):
        a[i] = 2.5 * b[i] + 1


@cython.boundscheck(False)
@cython.wraparound(False)
def triad(double[::1] a, double[::1] b):
    cdef Py_ssize_t i
    for i in range(a.shape[0]):
        a[i] = 2.5 * b[i] + 1


@cython.boundscheck(False)
@cython.wraparound(False)
def quotient(double[::1] a, double[::1] b):
    cdef Py_ssize_t i
    for i in range(a.shape[0]):
        a[i] = 1 / (b[i] + 2)


@cython.boundscheck(False)
@cython.wraparound(False)
def any_stride(double[:] a, double[:] b):
    cdef Py_ssize_t i
    for i in range(a.shape[0]):
        a[i] = 2.5 * b[i] + 1


def main():
    a, b = np.random.rand(2, 50_000)
    for kernel in (checked, triad, quotient, any_stride):
        end = time.thread_time() + 0.6
        while time.thread_time() < end:
            kernel(a, b)
