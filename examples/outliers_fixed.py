"""Counts the readings that lie far from the mean."""

import numpy as np
from numba import njit


@njit
def count_outliers(readings):
    limit = 3 * np.std(readings)
    mean = np.mean(readings)
    count = 0
    for value in readings:
        distance = abs(value - mean)
        if distance > limit:
            count += 1
    return count


readings = np.random.default_rng(1).normal(size=70_000)
print(count_outliers(readings), "outliers")
