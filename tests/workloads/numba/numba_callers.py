"""Two @njit functions do the same work in the ratio 3:1. Usage: numba_callers.py WORK [pool]

WORK is "loop" for a scalar loop of their own, or the NumPy routine that they call: "sum" or "sort".
"""

import multiprocessing
import random
import sys
import time

import numpy as np
from numba import njit

if sys.argv[1] == "loop":
    @njit(inline="always")
    def work(values):
        total = 0.0
        for value in values.flat:
            total = 0.5 * total + value
        return total
elif sys.argv[1] == "sum":
    @njit(inline="always")
    def work(values):
        return np.sum(values)
else:
    @njit(inline="always")
    def work(values):
        return np.sort(values.ravel())[0]


@njit
def heavy(values):
    return work(values) + 1.0


@njit
def light(values):
    return work(values) - 1.0


# Too large for a branch predictor to learn how they sort.
BLOCKS = list(np.random.default_rng(1).random((4, 400, 300)))


def run(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        rows = random.randint(200, 400)  # Rounds of one length could keep step with the samples.
        for block in BLOCKS[:3]:
            heavy(block[:rows])
        light(BLOCKS[3][:rows])


def await_profiler():
    print("ready", flush=True)
    input()


run(0.01)
if sys.argv[2:] == ["pool"]:
    fork = multiprocessing.get_context("fork")
    with fork.Pool(2) as before:
        await_profiler()
        with fork.Pool(2) as after:
            before.map(run, [0.5, 0.5], chunksize=1)
            after.map(run, [0.5, 0.5], chunksize=1)
else:
    await_profiler()
    run(1.9)
