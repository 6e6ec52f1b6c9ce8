"""A job that spends its time on getting memory. It prints the CPU seconds that this took."""

import sys
import time

import numpy as np


def objects():
    for _ in range(3):
        records = [{"id": number, "name": str(number)} for number in range(1_000_000)]
        del records


def arrays():
    values = np.ones(12_000_000)
    for _ in range(15):
        values = values * 0.5 + np.sqrt(values)


def hold():
    kept = [np.ones(125_000_000) for _ in range(10)]
    time.sleep(3)
    del kept


began = time.process_time()
{"objects": objects, "arrays": arrays, "hold": hold}[sys.argv[1]]()
print(time.process_time() - began)
