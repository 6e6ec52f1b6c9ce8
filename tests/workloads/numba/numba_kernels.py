"""Each way of writing Numba code, as a function without arguments that takes milliseconds.

Usage: numba_kernels.py SECONDS [KERNEL...]. Runs each for that much CPU time, and prints as JSON a
digest of its result and the least CPU time of any call.

A sample lands just after a slow instruction, so each marked line has two in a row.
"""

import hashlib
import json
import math
import sys
import time

import numpy as np
from numba import float64, guvectorize, njit, prange, vectorize
from numba.experimental import jitclass

from numba_helpers import churn

VALUES = np.linspace(0.1, 2.0, 200_000)


@njit
def square(x):
    return x * x


@njit
def damp(x):
    return x / (1.0 + 1.0 / (1.0 + square(x)))  # line: damp


@njit
def over_helpers(values):
    total = 0.0
    for value in values:
        total = damp(total + value)  # line: calls damp
    return total


@njit(parallel=True)
def over_threads(values):
    result = np.empty_like(values)
    for index in prange(values.size):
        result[index] = math.exp(damp(values[index]))  # line: prange
    return result


@njit(parallel=True)
def parallel_sum(values):
    first = values[0]
    total = np.sum(values)  # line: parallel sum
    return round(total - first, 3)


@vectorize
def blend(x, y):
    return math.sqrt(damp(damp(damp(damp(damp(damp(x)))))) + y)  # line: vectorize


@guvectorize(["f8[:], f8[:]"], "(n)->(n)")
def smooth(values, result):
    result[0] = 1.0
    for index in range(1, values.size):
        result[index] = values[index] + 1 / (1 + 1 / result[index - 1])  # line: guvectorize


@jitclass([("level", float64)])
class Tank:
    def __init__(self):
        self.level = 0.0

    def fill(self, values):
        for value in values:
            self.level = math.sqrt(math.sqrt(self.level) + value)  # line: jitclass
        return self.level


@njit
def roots(values):
    for value in values:
        for _ in range(100):
            value = math.sqrt(math.sqrt(value) + 1.0)  # line: generator
        yield value


@njit
def over_inlined(values):
    total = 0.0
    for value in values:
        total += churn(value)  # line: calls churn
    return total


@njit
def over_arrays(values):
    return np.sin(values) / (values + 2.0)  # line: array expression


KERNELS = {
    "helpers": lambda: over_helpers(VALUES),
    "prange": lambda: over_threads(VALUES),
    "vectorize": lambda: blend(VALUES, VALUES),
    "parallel_sum": lambda: parallel_sum(VALUES),
    "guvectorize": lambda: smooth(VALUES),
    "jitclass": lambda: Tank().fill(VALUES),
    "generator": lambda: sum(roots(VALUES[:1000])),
    "inlined": lambda: over_inlined(VALUES[:1000]),
    "arrays": lambda: over_arrays(VALUES),
}


def cpu_time_of(kernel):
    began = time.process_time()
    kernel()
    return time.process_time() - began


def measure(kernel, seconds):
    kernel()  # Compiles it.
    times = [cpu_time_of(kernel)]
    while sum(times) < seconds:
        times.append(cpu_time_of(kernel))
    digest = hashlib.sha256(np.asarray(kernel()).tobytes()).hexdigest()
    return {"digest": digest, "least": min(times)}


if __name__ == "__main__":
    names = sys.argv[2:] or KERNELS
    print(json.dumps({name: measure(KERNELS[name], float(sys.argv[1])) for name in names}))
