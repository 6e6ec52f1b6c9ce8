"""Usage: cython_driver.py PART=SECONDS...; spends that CPU time in each part of cython_work."""

import random
import sys
import time

import cython_work as work

COUNT = 100_000
PARTS = {
    # Rounds of one length could keep step with the samples.
    "split": lambda: work.split(random.randint(COUNT // 2, COUNT)),  # line: calls split
    "fused": lambda: work.fused(COUNT),
    "generator": lambda: list(work.read_rows(COUNT)),
    "parallel": lambda: work.parallel(COUNT),
    "recursion": lambda: work.recurse(2, COUNT),
    "class": lambda: work.Grid().run(COUNT),
    "files": lambda: work.copy_file(b"blocks", 64),
    "small_files": lambda: work.rewrite_file(b"line", 100),
}

for argument in sys.argv[1:]:
    part, seconds = argument.split("=")
    end = time.process_time() + float(seconds)
    while time.process_time() < end:
        PARTS[part]()
