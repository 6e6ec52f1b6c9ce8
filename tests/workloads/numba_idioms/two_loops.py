"""Usage: two_loops.py KERNEL. Prints "ready", waits for a line, and runs the kernel for a while."""

import sys
import time

import numpy as np
from numba import njit, prange


@njit(parallel=True, cache=True)
def triangles(size):
    """The statements around the loops cost nothing. Numba fuses np.zeros with the first loop."""
    out = np.zeros(size)
    scale = 2.0 / size
    for i in prange(size):  # line: first loop
        for j in range(i):
            out[i] += scale * np.sqrt(i + j)  # line: first body
    out[0] = 1.0
    for i in prange(size):  # line: second loop
        for j in range(i):
            out[i] += np.sqrt(i - j)  # line: second body
    return out


@njit(parallel=True)
def fused(size):
    """Numba makes one loop of all this."""
    sines = np.sin(np.random.random(size * 50))  # line: sines
    tangents = np.tan(sines)  # line: tangents
    return tangents


if __name__ == "__main__":
    kernel = {"triangles": triangles, "fused": fused}[sys.argv[1]]
    kernel(2)
    print("ready", flush=True)
    sys.stdin.readline()
    end = time.process_time() + 0.6
    while time.process_time() < end:
        kernel(8000)
