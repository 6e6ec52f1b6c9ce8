"""Loops of many kinds. Prints whether LLVM vectorised each, and runs each for the same CPU time."""

import math
import time

import numba
import numpy as np


@numba.njit
def triad(a, b):
    for i in range(a.size):
        a[i] = 2.5 * b[i] + 1


@numba.njit
def squares(a, b):
    total = 0.0
    for i in range(b.size):
        total += b[i] * b[i]
    return total


@numba.njit(fastmath=True)
def squares_mended(a, b):
    total = 0.0
    for i in range(b.size):
        total += b[i] * b[i]
    return total


@numba.njit(boundscheck=True)
def checked(a, b):
    for i in range(a.size // 2):
        a[i] = b[2 * i + 1] - b[2 * i]


@numba.njit
def quotient(a, b):
    for i in range(a.size):
        a[i] = 1 / (b[i] + 2)


@numba.njit(error_model="numpy")
def quotient_mended(a, b):
    for i in range(a.size):
        a[i] = 1 / (b[i] + 2)


@numba.njit
def exponentials(a, b):
    for i in range(a.size):
        a[i] = math.exp(b[i])


@numba.njit
def smoothing(a, b):
    for i in range(1, a.size):
        a[i] = 0.5 * a[i - 1] + b[i]


@numba.njit
def random_walk(a, b):
    for i in range(a.size):
        a[i] += np.random.random() - 0.5


KERNELS = [triad, squares, squares_mended, checked, quotient, quotient_mended, exponentials,
           smoothing, random_walk]
a, b = np.random.rand(2, 100_000)
for kernel in KERNELS:
    kernel(a, b)
    print(kernel.__name__, "vector.body" in kernel.inspect_llvm(kernel.signatures[0]))
for kernel in KERNELS:
    end = time.thread_time() + 0.8
    while time.thread_time() < end:
        kernel(a, b)
