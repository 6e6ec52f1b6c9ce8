"""A Numba job that runs until its stdin closes. Arguments: threads, distinct JIT functions."""

import os
import sys
import threading

import numpy as np
from numba import njit

threads, functions = map(int, sys.argv[1:])
grid = np.ones((1000, 1000))


def make_kernel(modulus):
    @njit(nogil=True)
    def score(grid):
        state = 1
        for step in range(100_000):
            state = (state * 31 + step) % modulus
        return np.sum(grid) + state
    score(grid)
    return score


def work():
    # So that any number of threads leaves the profiler the CPU time that it asks for.
    if threads > 1:
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    while True:
        for kernel in kernels:
            kernel(grid)


kernels = [make_kernel(1_000_003 + index) for index in range(functions)]
for _ in range(threads):
    threading.Thread(target=work, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
os._exit(0)
