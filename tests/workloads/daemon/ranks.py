"""An MPI job in which rank 1 works three times as long as rank 0."""

import time

from mpi4py import MPI


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(20_000))


def solve(seconds):
    compute(seconds)


world = MPI.COMM_WORLD
assert world.size == 2
compute(2)  # The time that hotlined may take to notice a process.
world.Barrier()
solve([2.5, 7.5][world.rank])
# MPI's own waits spin, which would give both ranks the same CPU time.
finished = world.Ibarrier()
while not finished.Test():
    time.sleep(0.05)
