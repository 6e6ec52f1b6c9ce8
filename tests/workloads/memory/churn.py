"""A job that spends its time on getting memory.

It takes a step for each line of its input, and answers with the seconds that the step took.
An empty answer is the last.
"""

import sys
import time

import numpy as np


def objects():
    for _ in range(3):
        records = [{"id": number, "name": str(number)} for number in range(1_000_000)]
        del records
        yield


def arrays():
    values = np.ones(12_000_000)
    for _ in range(15):
        values = values * 0.5 + np.sqrt(values)
        yield


def growth():
    values, kept = np.ones(250_000), []
    for _ in range(15):
        for _ in range(40):
            total = (values * 0.5).sum()
            kept.append(values[:62_500] + total)
        yield


def hold():
    kept = [np.ones(125_000_000) for _ in range(10)]
    time.sleep(3)
    del kept
    yield


steps = {"objects": objects, "arrays": arrays, "growth": growth, "hold": hold}[sys.argv[1]]()
print("ready", flush=True)
for _ in sys.stdin:
    began = time.perf_counter()
    if next(steps, "done"):
        break
    print(time.perf_counter() - began, flush=True)
print(flush=True)
