"""mpi4py: two ranks with unequal work, and small messages between them."""

import numpy as np
from mpi4py import MPI

import timers

world = MPI.COMM_WORLD
values = np.random.default_rng(world.rank).random(200_000)


def imbalance():
    for _ in range(5 + 10 * world.rank):
        np.sort(values)
    world.Barrier()


def exchange():
    total = np.empty_like(values)
    world.Allreduce(np.sin(values), total)
    world.allgather({"rank": world.rank, "head": total[:20_000].tolist()})


timers.run(imbalance, exchange, agree=world.bcast)
