"""healthy.py NAME: a program that spends its time well."""

import hashlib
import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import numpy.fft

values = np.linspace(0, 99, 10_000) % 1
matrix = np.resize(values, (300, 300)) + np.eye(300)


def repeat(name, seconds=3):
    step = STEPS[name]
    stop = time.thread_time() + seconds
    while time.thread_time() < stop:
        step()


STEPS = {
    "sort": lambda: np.sort(values, kind="stable"),
    "fft": lambda: np.fft.rfft(values),
    "ufuncs": lambda: np.exp(np.sin(values)).sum(),
    "solve": lambda: np.linalg.solve(matrix, matrix),
    "digest": lambda: hashlib.sha512(matrix).digest(),
}

if __name__ == "__main__":
    if sys.argv[1] == "threads":
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(repeat, ["digest"] * 2))
    elif sys.argv[1] == "processes":
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(repeat, ["sort"] * 2)
    else:
        repeat(sys.argv[1])
