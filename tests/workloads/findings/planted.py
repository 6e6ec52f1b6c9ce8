"""planted.py FAULT [mended]: a program with one fault, or its twin that has followed the advice.

It prints the share of its cost that the fault has, by its own clocks.
"""

import gc
import hashlib
import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

MENDED = "mended" in sys.argv
CORES = len(os.sched_getaffinity(0))
TEXT = bytes(i * i % 251 for i in range(20_000)) * 9


def cpu_time():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def repeat(function, seconds):
    """Returns the CPU time that it took."""
    start = time.thread_time()
    while time.thread_time() < start + seconds:
        function()
    return time.thread_time() - start


def digest():
    hashlib.sha512(TEXT).digest()  # line: digest


def work(seconds):
    return repeat(digest, seconds)


def idle_share(start, cores):
    return 1 - cpu_time() / (cores * (time.monotonic() - start))


def compile():
    import numba
    import numpy as np

    @numba.njit(cache=MENDED or "cached" in sys.argv)
    def spread(values):
        return np.median(values) + np.std(np.sort(values)) + np.percentile(values, 90)

    start = time.process_time()
    spread(np.ones(9))  # line: compile
    spent = time.process_time() - start
    work(1)
    return spent / cpu_time()


def imports():
    start = time.process_time()
    if not MENDED:
        import scipy.signal, scipy.stats, scipy.io, numba  # noqa: E401, F401  # line: imports
    spent = time.process_time() - start
    work(0.5)
    return spent / cpu_time()


def garbage():
    marks = []
    gc.callbacks.append(lambda phase, info: marks.append(time.process_time()))
    if MENDED:
        gc.disable()
    kept = []
    while time.process_time() < 2 and len(kept) < 400:
        kept.append(list(map(list, [()] * 10_000)))  # line: garbage
    gc.disable()
    work(0.3)
    return (sum(marks[1::2]) - sum(marks[::2])) / cpu_time()


def tiny_calls():
    import numba
    import numpy as np

    @numba.njit
    def add(values, weights, i):
        return values[i] + weights[i]

    def many(values):
        total = 0.0
        for _ in range(500_000):
            total += add(values, values, 0)  # line: tiny_calls
        return total

    values = np.ones(9)
    many = numba.njit(many) if MENDED else many
    many(values)
    return repeat(lambda: many(values), 4) / cpu_time()


def sum_of_squares(count=100_000):
    total = 0
    for i in range(count):
        total += i * i % 7 + i * i % 5  # line: loop
    return total


def loop():
    import numpy as np

    i = np.arange(5000)
    work(1)
    return repeat((lambda: (i * i % 7 + i * i % 5).sum()) if MENDED else sum_of_squares,
                  2) / cpu_time()


def callback():
    import numpy as np

    def curve(x):
        return x * x + 1

    def apply():
        return curve(values) if MENDED else np.vectorize(curve)(values)  # line: callback

    values = np.ones(10_000)
    work(1)
    return repeat(apply, 2) / cpu_time()


def gil():
    start = time.monotonic()
    with (ProcessPoolExecutor if MENDED else ThreadPoolExecutor)(2) as pool:
        list(pool.map(repeat, [sum_of_squares] * 2, [1.5] * 2))
    return idle_share(start, 2)


def serial_job():
    start = time.monotonic()
    if MENDED:
        with multiprocessing.Pool(CORES) as pool:
            pool.map(work, [2] * CORES)
    else:
        work(2)
    return idle_share(start, CORES)


def one_task():
    start = time.monotonic()
    with multiprocessing.Pool(2) as pool:
        pool.map(work, [1.5, 1.5] if MENDED else [3])
    return idle_share(start, 2)


def uneven_tasks():
    start = time.monotonic()
    with multiprocessing.Pool(2) as pool:
        pool.map(work, [0.05] * 72 if MENDED else [3, 0.6], chunksize=1)
    return idle_share(start, 2)


def wait_for_a_core(seconds):
    start = time.monotonic()
    return 1 - work(seconds) / (time.monotonic() - start)


def too_many_workers():
    count = CORES if MENDED else 4 * CORES
    with multiprocessing.Pool(count) as pool:
        return sum(pool.map(wait_for_a_core, [8 * CORES / count] * count)) / count


def temporaries():
    import numpy as np

    def step():
        """It returns nothing, so that the temporary is freed on the same line."""
        np.add(values, 1, out=result) if MENDED else values + 1  # line: temporaries

    values, result = np.ones(5_000_000), np.ones(5_000_000)
    # The kernel's own figure comes from its ticks, and needs thousands of them.
    repeat(step, 4 if MENDED else 24)
    return os.times().system / cpu_time()


def files():
    """It computes for half as long as it has waited, so that the disk's speed does not matter."""
    start, waited, block = time.monotonic(), 0, TEXT * 10
    with open("data", "wb", buffering=0) as file:
        while time.monotonic() < start + 4:
            file.write(block)
            before = time.monotonic() - time.thread_time()
            if not MENDED:
                os.fsync(file.fileno())  # line: files
            wait = time.monotonic() - time.thread_time() - before
            waited += wait
            work(0.004 if MENDED else wait / 2)
            file.seek(0)
    return waited / (time.monotonic() - start)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](), flush=True)
    os._exit(0)  # Tearing the interpreter down would be in no share.
