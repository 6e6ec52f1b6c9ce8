"""pandas: Python called for each row and group, hash joins, and text in and out."""

import io

import numpy as np
import pandas as pd

import timers

random = np.random.default_rng(0)
table = pd.DataFrame({"key": random.integers(0, 300, 100_000), "value": random.random(100_000)})
names = pd.DataFrame({"key": range(300), "name": [f"site {key}" for key in range(300)]})


def rows():
    table.head(5000).apply(lambda row: row.value * 2, axis=1)


def groups():
    table.groupby("key").value.apply(lambda values: values.std())


def join():
    joined = table.merge(names, on="key")
    joined.sort_values("value").value.rolling(50).median()


def text():
    written = table.head(20_000).to_csv()
    pd.read_csv(io.StringIO(written))


timers.run(rows, groups, join, text)
