"""Calls of the C library that LLVM moves or merges. Each function of it is called from one line,
but for `asinh`. Prints "ready", waits for a line, and runs each kernel for 0.3 s of CPU time.
"""

import math
import sys
import time

import numpy as np
from numba import njit, prange


@njit
def model(values):
    total = 0.0
    for index in range(values.size):
        x = values[index] + 1.0
        y = np.log(x)  # line: log
        z = np.cos(y)  # line: cos
        t = np.tanh(z)  # line: tanh
        total += np.exp(t)  # line: exp
    return total


@njit(parallel=True)
def entropy(matrix):
    total = 0.0
    for i in prange(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            total += np.log1p(matrix[i, j])  # line: log1p
    return total


@njit
def either(values):
    total = 0.0
    for index in range(1, values.size):
        if values[index] > 0.5:
            y = math.asinh(values[index])
        else:
            y = math.asinh(values[index - 1])
        total += y
    return total


VALUES = np.random.default_rng(1).random(500_000)
CALLS = [(model, VALUES), (entropy, VALUES.reshape(500, -1)), (either, VALUES)]

if __name__ == "__main__":
    for kernel, argument in CALLS:
        kernel(argument)
    print("ready", flush=True)
    sys.stdin.readline()
    for kernel, argument in CALLS:
        end = time.process_time() + 0.3
        while time.process_time() < end:
            kernel(argument)
