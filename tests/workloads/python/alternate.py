"""alternate.py KIND CALL_SECONDS TOTAL_SECONDS SHAPE: two lines take turns at a native call each.

KIND is "c" or "numba". With the SHAPE "own" each line calls through a function of its own, and with
"shared" both call through the same.
"""

import random
import sys
from time import thread_time

if sys.argv[1] == "c":
    from routines import first, second
else:
    from numba_routines import first_routine as first, second_routine as second


def calls_first(count):
    first(count)


def calls_second(count):
    second(count)


def apply(routine, count):
    routine(count)


def main(call_seconds, total_seconds, is_shared):
    trial = 5_000_000
    first(1), second(1)
    start = thread_time()
    first(trial)
    usual_count = int(trial * call_seconds / (thread_time() - start))
    print("ready", flush=True)
    input()
    end = thread_time() + total_seconds
    while thread_time() < end:
        # Rounds of one length could keep step with the samples.
        count = int(usual_count * random.uniform(0.7, 1.3))
        for _ in range(1 + int(0.002 / call_seconds)):
            if is_shared:
                apply(first, count)
                apply(second, count)
            else:
                calls_first(count)  # own first
                calls_second(count)  # own second


main(float(sys.argv[2]), float(sys.argv[3]), sys.argv[4] == "shared")
