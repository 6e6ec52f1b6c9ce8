"""alternate.py CALL_SECONDS TOTAL_SECONDS: two functions take turns to call a C routine each."""

import sys
from time import thread_time

from routines import first, second


def calls_first(count):
    first(count)


def calls_second(count):
    second(count)


def main(call_seconds, total_seconds):
    while thread_time() < 0.3:  # A profiler needs a moment to find a Python that has just begun.
        pass
    trial = 20_000_000
    start = thread_time()
    calls_first(trial)
    count = int(trial * call_seconds / (thread_time() - start))
    while thread_time() < start + total_seconds:
        for _ in range(1 + int(0.002 / call_seconds)):
            calls_first(count)
            calls_second(count)


main(*map(float, sys.argv[1:]))
