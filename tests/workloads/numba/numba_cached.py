"""Runs a function with cache=True, and says whether it came from the cache."""

import time

from numba import njit


@njit(cache=True)
def remainders(count):
    total = 1
    for index in range(count):
        total = (total * 31 % (count + 7) + index) % (count + 3)  # line: cached
    return total


remainders(1)
end = time.process_time() + 0.1
while time.process_time() < end:
    remainders(100_000)
print("hit" if remainders.stats.cache_hits else "miss", remainders(1000))
