"""Runs a cached parallel loop: "alone", or "called" by a function that is compiled in this run."""

import sys
import time

import numpy as np
from numba import njit, prange


@njit(cache=True, parallel=True)
def kernel(values):
    total = 0.0
    for i in prange(len(values)):
        total += np.sin(values[i])
    return total


@njit
def driver(values):
    return kernel(values) + 1


values = np.ones(2_000_000)
if sys.argv[1] == "alone":
    kernel(values)
else:
    njit(lambda: 1)()  # Puts the driver's serial between the kernel's and its body's.
    driver(values)
    end = time.process_time() + 0.5
    while time.process_time() < end:
        driver(values)
