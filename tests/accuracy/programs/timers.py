"""Runs the phases of a program, and prints the CPU time of each by the process's own clock."""

import os
import time


def run(*phases, agree=bool):
    """Repeats each phase for its share of ACCURACY_SECONDS of CPU time.

    A phase does the same work each time, and runs at least twice: once with cold caches and once
    with warm ones. So a slow, traced run makes the same calls as a fast one. Processes that must
    repeat a phase together pass `agree`, which turns each one's wish to go on into a common one.
    """
    budget = float(os.environ.get("ACCURACY_SECONDS", 4)) / len(phases)
    for phase in phases:
        start = time.process_time()
        rounds = 0
        while agree(rounds < 2 or time.process_time() - start < budget):
            phase()
            rounds += 1
        os.write(1, f"timer {phase.__name__} {time.process_time() - start}\n".encode())
