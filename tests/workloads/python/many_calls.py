"""Call-heavy Python, 20 to 30 frames deep, in steps of about 10 us.

Writes two wall times to the file `took`: what it took, and what it would have taken had each step
been as quick as the median of its neighbours. The ratio of the two shows how much it was held up,
though the CPU's own speed vary by far more.
"""

import statistics
import time

STEPS = 50_000
NEIGHBOURS = 200


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def ends_of_steps(depth):
    if depth > 0:
        return ends_of_steps(depth - 1)
    return [fibonacci(10) and time.perf_counter() for _ in range(STEPS + 1)]


ends = ends_of_steps(18)
steps = [end - start for start, end in zip(ends, ends[1:])]
undisturbed = sum(NEIGHBOURS * statistics.median(steps[first:first + NEIGHBOURS])
                  for first in range(0, STEPS, NEIGHBOURS))
with open("took", "w") as file:
    print(sum(steps), undisturbed, file=file)
