"""dask: a pool of Python threads that run NumPy, with large chunks and with many small ones."""

import dask.array as da

import timers

large = da.random.default_rng(0).random((2000, 2000), chunks=500)
small = da.random.default_rng(0).random((200, 200), chunks=20)


def trigonometry():
    (da.sin(large) + da.cos(large)).sum().compute()


def powers():
    (large ** 1.7).std().compute()


def scheduling():
    (small + small.T).mean(axis=0).compute()


timers.run(trigonometry, powers, scheduling)
