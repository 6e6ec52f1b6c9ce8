"""Two prange loops between statements that cost nothing. Numba fuses np.zeros with the first.

Prints "ready" and waits for a line.
"""

import sys
import time

import numpy as np
from numba import njit, prange


@njit(parallel=True, cache=True)
def triangles(size):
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


if __name__ == "__main__":
    triangles(2)
    print("ready", flush=True)
    sys.stdin.readline()
    end = time.process_time() + 0.6
    while time.process_time() < end:
        triangles(8000)
