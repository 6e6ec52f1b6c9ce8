"""Reaches np.sum from three lines of two functions, with 60, 30 and 10% of the elements."""

import sys
import time

import numpy as np
from numba import njit


@njit
def score(large, small, rounds):
    for _ in range(rounds):
        small[0] = np.sum(large) % 2  # line: large
        large[0] = np.sum(small) % 2  # line: small


@njit
def norm(medium, rounds):
    for _ in range(rounds):
        medium[0] = np.sum(medium) % 2  # line: medium


def run(seconds, rounds):
    large, medium, small = (np.ones(tenths * 10_000) for tenths in (6, 3, 1))
    end = time.process_time() + seconds
    while time.process_time() < end:
        score(large, small, rounds)  # line: calls score
        norm(medium, rounds)  # line: calls norm


run(0.001, 1)
if sys.argv[1:] == ["wait"]:
    print("ready", flush=True)
    input()
# Calls of about 10 ms: long beside a late read of the Python line, and yet so many that changes in
# the machine's speed fall on all three lines alike.
run(3, 300)
