"""Multiplies and solves with whatever threads BLAS has, a second of CPU time each."""

import sys
import time

import numpy as np


def multiply(a):
    end = time.process_time() + 1
    while time.process_time() < end:
        a @ a


def solve(a):
    end = time.process_time() + 1
    while time.process_time() < end:
        np.linalg.solve(a, a)


matrix = np.random.default_rng(1).random((800, 800))
print("ready", flush=True)
sys.stdin.readline()
multiply(matrix)
solve(matrix)
