"""Two callers of one helper, whose own line shows which is calling. It stops before the change."""

import sys
from time import thread_time


def helper(is_first, seconds):
    stop = thread_time() + seconds
    while thread_time() < stop:
        if is_first:
            sum(range(5000))  # for first
        else:
            sum(range(5000))  # for second


def first():
    for seconds in 0.2, 0.02:
        print("ready", flush=True)
        sys.stdin.readline()
        helper(True, seconds)


def second():
    for seconds in 0.02, 0.3:
        helper(False, seconds)
        print("ready", flush=True)


first()
second()
