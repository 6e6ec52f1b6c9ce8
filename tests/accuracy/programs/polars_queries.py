"""polars: queries that run on Rust's own pool of threads, and one that calls back into Python."""

import numpy as np
import polars as pl

import timers

random = np.random.default_rng(0)
table = pl.DataFrame({"key": random.integers(0, 50_000, 500_000), "value": random.random(500_000)})


def group():
    table.lazy().group_by("key").agg(pl.col("value").median()).collect()


def order():
    table.sort("value")


def elements():
    table["value"].head(50_000).map_elements(lambda value: value.hex(), return_dtype=pl.String)


timers.run(group, order, elements)
