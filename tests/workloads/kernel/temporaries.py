"""One function makes large arrays, which the kernel must clear, and one only computes."""

import json
import time

import numpy as np


def temporaries():
    np.ones(5_000_000)


def compute():
    total = 0
    for i in range(200_000):
        total += i


spent = {}
for step in (temporaries, compute):
    start = time.process_time()
    while time.process_time() < start + 1.5:
        step()
    spent[step.__name__] = time.process_time() - start
print(json.dumps(spent))
