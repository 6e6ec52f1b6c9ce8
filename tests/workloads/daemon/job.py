"""job.py [COMMAND...]: sums arrays from two callers, 3:1, until a file called `stop` appears.

It runs COMMAND once a file called `child` does.
"""

import os
import random
import subprocess
import sys

import numba
import numpy as np


@numba.njit
def heavy(values):
    total = 0.0
    for _ in range(30):
        total += np.sum(values)
    return total


@numba.njit
def light(values):
    total = 0.0
    for _ in range(10):
        total += np.sum(values)
    return total


def main():
    values = np.ones(200_000)
    heavy(values)
    light(values)
    print("ready", flush=True)
    while not os.path.exists("stop"):
        # Rounds of one length could keep step with the samples.
        part = values[:random.randint(100_000, 200_000)]
        heavy(part)
        light(part)
        if os.path.exists("child"):
            subprocess.run(sys.argv[1:], check=True)
            os.remove("child")


main()
