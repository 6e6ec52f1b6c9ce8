"""Two lines take turns launching parallel regions, whose work shows which line launched it.

Arguments: "prange" or "blas"; the size of a region; total CPU seconds.
"""

import sys
import time

import numpy as np

kind, size, seconds = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])

if kind == "prange":
    from numba import njit, prange

    @njit
    def for_first(state):
        for step in range(200):
            state = (state * 31 + step) % 1_000_003
        return state

    @njit
    def for_second(state):
        for step in range(200):
            state = (state * 37 + step) % 1_000_033
        return state

    @njit(parallel=True)
    def region(is_first):
        total = 0
        for item in prange(size):
            total += for_first(item) if is_first else for_second(item)
        return total

    first, second = True, False
else:
    def region(matrix):
        return matrix @ matrix

    first, second = np.ones((size, size), np.float64), np.ones((size, size), np.float32)

region(first)
print("ready", flush=True)
sys.stdin.readline()
end = time.process_time() + seconds
while time.process_time() < end:
    region(first)  # first
    region(second)  # second
