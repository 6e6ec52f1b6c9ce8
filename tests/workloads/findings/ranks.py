"""ranks.py [mended | stuck]: as ranks.f90. If stuck, rank 5 never reaches the barrier."""

import hashlib
import sys
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
text = bytes(i * i % 251 for i in range(200_000))
waited = 0.0
if "stuck" in sys.argv:
    world.Barrier()
    if world.rank == 5:
        print("ready", flush=True)
        time.sleep(600)  # line: stuck
    world.Barrier()  # line: barrier
for step in range(20):
    stop = time.process_time() + (0.1 if "mended" in sys.argv else 0.04 + 0.12 * world.rank)
    while time.process_time() < stop:
        hashlib.sha512(text).digest()  # line: work
    before = time.process_time()
    world.Barrier()
    waited += time.process_time() - before
print(waited, time.process_time())
