"""Two steps that a real library runs on its own threads or processes. Prints their CPU seconds."""

import contextlib
import json
import os
import sys
from pathlib import Path

import numpy as np

random = np.random.default_rng(0)


def joblib_steps():
    from joblib import Parallel, delayed
    numbers = random.random(20_000)
    def sort_many(): Parallel(2, prefer="threads")(delayed(np.sort)(numbers) for _ in range(2000))
    def add_up(): Parallel(2)(delayed(sum)(range(3_000_000)) for _ in range(10))
    return sort_many, add_up


def sklearn_steps():
    from sklearn.datasets import load_digits
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import cross_val_score
    from sklearn.svm import SVC
    digits = load_digits(return_X_y=True)
    def forest(): RandomForestClassifier(150, n_jobs=2).fit(*digits)
    def validate(): cross_val_score(SVC(), *digits, cv=10, n_jobs=2)
    return forest, validate


def polars_steps():
    import polars
    table = polars.DataFrame({"key": random.integers(100_000, size=3_000_000),
                              "value": random.random(3_000_000)})

    def group(): table.group_by("key").agg(polars.col("value").median())
    def order(): table.sort("value")
    return group, order


def dask_steps():
    import dask.array
    matrix = dask.array.random.default_rng(0).random((4000, 4000), chunks=500)
    def waves(): (dask.array.sin(matrix) + dask.array.cos(matrix)).sum().compute()
    def spread(): (matrix ** 1.7).std().compute()
    return waves, spread


def jax_steps():
    import jax
    numbers, matrix = jax.numpy.linspace(0, 1, 2_000_000), jax.numpy.ones((700, 700))
    wave = jax.jit(lambda x: (jax.numpy.sin(x) ** 2).sum())
    square = jax.jit(lambda a: a @ a)
    def elementwise(): wave(numbers).block_until_ready()
    def multiply(): square(matrix).block_until_ready()
    return elementwise, multiply


def cpu_seconds(pid):
    """Of a process and its live descendants."""
    folder = Path(f"/proc/{pid}")
    ticks = sum(map(int, (folder / "stat").read_text().rpartition(")")[2].split()[11:13]))
    children = []
    for task in (folder / "task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # The thread has ended.
            children += (task / "children").read_text().split()
    return ticks / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def repeat(step, seconds):
    start = cpu_seconds(os.getpid())
    while (used := cpu_seconds(os.getpid()) - start) < seconds:
        for _ in range(50 if sys.argv[1] == "jax" else 1):
            step()
    return used


steps = globals()[f"{sys.argv[1]}_steps"]()
for step in steps:
    step()
timers = {}
timers["first"] = repeat(steps[0], 3)  # line: first
timers["second"] = repeat(steps[1], 2)  # line: second
print(json.dumps(timers))
