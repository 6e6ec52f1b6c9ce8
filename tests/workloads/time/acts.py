"""acts.py SECONDS [block]: three acts in one helper. Prints when each began, and the last ended."""

import sys
import time


def burn(seconds):
    stop = time.thread_time() + seconds
    while time.thread_time() < stop:
        sum(range(2000))


def first(seconds):
    burn(seconds)


def second(seconds):
    burn(seconds)


def third(seconds):
    burn(seconds)


for act in first, second, third:
    print(time.time(), flush=True)
    if act is second and "block" in sys.argv:
        import hotline

        with hotline.profile("block.folded", "block.svg", wall=True):
            act(float(sys.argv[1]))
    else:
        act(float(sys.argv[1]))
print(time.time())
