"""pynndescent: a library written in Numba, which compiles for most of a short run."""

import numpy as np
from pynndescent import NNDescent

import timers

points = np.random.default_rng(0).random((4000, 20), dtype=np.float32)


def neighbours():
    return NNDescent(points, n_neighbors=15, tree_init=False, random_state=0).neighbor_graph


timers.run(neighbours)
