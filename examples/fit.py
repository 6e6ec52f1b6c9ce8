"""A Numba program whose time goes partly to library code. `tools/dev demo` profiles it."""

import time

import numpy as np
from numba import njit


@njit
def score(grid, rounds):
    total = np.sum(grid)
    state = 1
    for step in range(rounds):
        state = (state * 31 + step) % 1_000_003
    return total + state


def main():
    grid = np.random.default_rng(1).random((1000, 1000))
    score(grid, 1)  # Compiles it.
    end = time.process_time() + 8
    while time.process_time() < end:
        score(grid, 100_000)


main()
